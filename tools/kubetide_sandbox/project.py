"""The Pulumi project that a sandbox runs: a program, the policy pack and the plugins."""

import json
import shlex
import sys
from importlib import metadata
from pathlib import Path

from kubetide_sandbox.layout import Layout
from kubetide_sandbox.plugins.catalog import PLUGINS

STACK = "sandbox"

PROGRAM = """\
import pulumi

from kubetide import AutoscaledCluster, stack_from_config

stack = stack_from_config()
cluster = AutoscaledCluster(stack.cluster.name, stack)
for name, value in cluster.outputs.items():
    pulumi.export(name, value)
"""

POLICY_PACK = "from kubetide_policies.pack import serve\n\nserve()\n"

# The engine's Python processes are short-lived, and spend most of their time defining the SDKs' classes.
_SELDOM_COLLECT = "import atexit, gc\n\ngc.set_threshold(1_000_000)\natexit.register(gc.freeze)\n"


def write_project(layout: Layout, program: Path | None) -> None:
    layout.project.mkdir(exist_ok=True)
    (layout.project / "Pulumi.yaml").write_text(json.dumps({"name": "kubetide", "runtime": "python"}))
    (layout.project / "__main__.py").write_bytes(program.read_bytes() if program else PROGRAM.encode())


def write_policy_pack(layout: Layout) -> Path:
    directory = layout.root / "policies"
    directory.mkdir(exist_ok=True)
    (directory / "PulumiPolicy.yaml").write_text("runtime: python\n")
    (directory / "__main__.py").write_text(POLICY_PACK)
    return directory


def write_launchers(layout: Layout) -> Path:
    """Puts the stand-ins where the engine looks for plugins. Returns the command that it should use as Python."""
    site = layout.pulumi_home / "site"
    site.mkdir(parents=True, exist_ok=True)
    (site / "sitecustomize.py").write_text(_SELDOM_COLLECT)
    search_path = f'export PYTHONPATH={shlex.quote(str(site))}"${{PYTHONPATH:+:$PYTHONPATH}}"'
    python = f"{search_path}\nexec {shlex.quote(sys.executable)}"
    for name in PLUGINS:
        directory = layout.pulumi_home / "plugins" / f"resource-{name}-v{metadata.version(f'pulumi-{name}')}"
        command = f"{python} -P -m kubetide_sandbox.plugins.launch {name} {shlex.quote(str(layout.directory))}"
        _write_script(directory / f"pulumi-resource-{name}", command)
    # The engine lists the packages to learn which plugins to download. That is slow, needs pip, and is of no use here.
    launcher = layout.pulumi_home / "python"
    _write_script(launcher, f'[ "$1 $2 $3" = "-m pip list" ] && echo "[]" && exit\n{python} "$@"')
    return launcher


def _write_script(path: Path, body: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
