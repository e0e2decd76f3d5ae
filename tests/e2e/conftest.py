from contextlib import ExitStack

import pytest

from kubetide_sandbox.sandbox import Sandbox


@pytest.fixture(scope="module")
def listeners():
    """Functions that are called with each step of the module's sandbox, as the engine starts it."""
    return []


@pytest.fixture(scope="module")
def sandbox(kubetide_module_sandbox, listeners):
    kubetide_module_sandbox.on_step = lambda step: [each(step) for each in listeners]
    return kubetide_module_sandbox


@pytest.fixture
def new_sandbox(tmp_path_factory):
    """Makes sandboxes that last for one test: `new_sandbox()`, or `new_sandbox(directory, program=path)`."""
    with ExitStack() as cleanup:

        def make(directory=None, **options):
            made = Sandbox(directory or tmp_path_factory.mktemp("sandbox"), **options)
            cleanup.callback(made.down)
            return made

        yield make
