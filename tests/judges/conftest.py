import json

import pytest
from filelock import FileLock

from kubetide_sandbox.render import render
from tests.judges.corpus import CONFIGS, stack_named


@pytest.fixture(scope="session")
def declared(tmp_path_factory, worker_id):
    """The resources of each stack of the corpus, by its name. Parallel workers render it once between them."""
    base = tmp_path_factory.getbasetemp()
    path = (base if worker_id == "master" else base.parent) / "corpus.json"
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            path.write_text(json.dumps({name: render(stack_named(name)) for name in CONFIGS}))
    return json.loads(path.read_text())
