from contextlib import ExitStack

import pytest

from kubetide_sandbox.sandbox import Sandbox


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    """One sandbox that a module's tests share. It starts with the first `up`."""
    shared = Sandbox(tmp_path_factory.mktemp("sandbox"))
    yield shared
    shared.down()


@pytest.fixture
def new_sandbox(tmp_path_factory):
    """Makes sandboxes that last for one test: `new_sandbox()`, or `new_sandbox(directory, program=path)`."""
    with ExitStack() as cleanup:

        def make(directory=None, **options):
            made = Sandbox(directory or tmp_path_factory.mktemp("sandbox"), **options)
            cleanup.callback(made.down)
            return made

        yield make
