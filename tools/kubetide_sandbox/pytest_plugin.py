"""Fixtures that pytest finds by itself, wherever kubetide is installed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from kubetide_sandbox import Sandbox


def _sandbox(tmp_path_factory: pytest.TempPathFactory) -> Iterator["Sandbox"]:
    """A local cloud that starts with its first `up`, and is taken down afterwards."""
    from kubetide_sandbox import Sandbox

    sandbox = Sandbox(tmp_path_factory.mktemp("sandbox"))
    yield sandbox
    sandbox.down()


kubetide_sandbox = pytest.fixture(_sandbox, name="kubetide_sandbox")
kubetide_module_sandbox = pytest.fixture(_sandbox, name="kubetide_module_sandbox", scope="module")
