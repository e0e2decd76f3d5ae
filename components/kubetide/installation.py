"""How kubetide was installed here, and how to install more of it."""

import json
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec


class MissingExtra(ImportError):
    """The message names the extra, and the command that installs it."""


@contextmanager
def needing(extra: str, what: str) -> Iterator[None]:
    """Around the imports of what only that extra brings."""
    try:
        yield
    except ModuleNotFoundError as error:
        if (error.name or "kubetide").startswith("kubetide"):
            raise
        message = f"{what} needs {error.name}, of kubetide's `{extra}` extra\n  fix: {install_command(extra)}"
        raise MissingExtra(message) from None


def install_command(extra: str) -> str:
    # This very Python already has kubetide. Another one's pip would look for the name on an index.
    python = shlex.quote(sys.executable)
    installer = f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
    return f"{installer} 'kubetide[{extra}]'"


def requirement(extra: str) -> str:
    """A line of a requirements.txt for this kubetide: from the same wheel, folder, git commit or index."""
    from importlib import metadata  # slow to load

    ours = metadata.distribution("kubetide")
    if not (origin := json.loads(ours.read_text("direct_url.json") or "{}")):
        return f"kubetide[{extra}]=={ours.version}"
    vcs = origin.get("vcs_info")
    return f"kubetide[{extra}] @ " + (f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}" if vcs else origin["url"])
