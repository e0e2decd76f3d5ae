"""The Pulumi project that a sandbox runs: a program, a copy of the stack's configuration, and the plugins."""

import json
import shlex
import sys
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import yaml

from kubetide_sandbox.aws.login import HARMLESS_SETTINGS
from kubetide_sandbox.errors import SandboxError
from kubetide_sandbox.layout import Layout
from kubetide_sandbox.plugins.catalog import PLUGINS

STACK = "sandbox"
ENCRYPTED_PLACEHOLDER = "encrypted-value"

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

_TEXT = "tag:yaml.org,2002:str"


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


def sandbox_config(stack_file: Path) -> str:
    """The file's `config`, with each value spelled as it was, so that the engine reads `1.30` as it would there.

    The rest of the file names the user's own secrets provider or environment, which the sandbox must not call.
    For the same reason, only the harmless `aws:` settings are kept.
    """
    try:
        document = yaml.compose(stack_file.read_bytes(), yaml.SafeLoader)
    except yaml.YAMLError as error:
        raise SandboxError(f"{stack_file} is not valid YAML: {error}") from error
    entries = document.value if isinstance(document, yaml.MappingNode) else []
    kept = [
        (key, _without_ciphertext(_confined(value, set()), set())) for key, value in entries if key.value == "config"
    ]
    if not kept:
        return ""
    text: str = yaml.serialize(yaml.MappingNode("tag:yaml.org,2002:map", kept, flow_style=False), allow_unicode=True)
    return text


def aws_profile(config: str) -> str:
    """The profile that the result of `sandbox_config` names, as it is spelt there."""
    document = yaml.compose(config, yaml.SafeLoader)
    settings = document.value[0][1] if document else None
    if not isinstance(settings, yaml.MappingNode):
        return ""
    with suppress(yaml.YAMLError):  # the engine's to refuse
        yaml.SafeLoader("").flatten_mapping(settings)
    names = [value.value for key, value in settings.value if _aws_setting(key) == "profile"]
    return names[-1] if names and isinstance(names[-1], str) else ""


def _aws_setting(key: yaml.Node) -> str | None:
    """Pulumi also takes `aws:config:region` for `aws:region`."""
    text = key.value if isinstance(key, yaml.ScalarNode) else ""
    return str(text.rpartition(":")[2]) if text.startswith("aws:") else None


def _confined(node: yaml.Node, seen: set[int]) -> yaml.Node:
    if id(node) in seen:
        return node
    seen.add(id(node))
    if isinstance(node, yaml.SequenceNode):
        node.value = [_confined(item, seen) for item in node.value]
    elif isinstance(node, yaml.MappingNode):
        node.value = [
            (key, _confined(value, seen) if key.value == "<<" else value)
            for key, value in node.value
            if _aws_setting(key) in (None, *HARMLESS_SETTINGS)
        ]
    return node


def _without_ciphertext(node: yaml.Node, seen: set[int]) -> yaml.Node:
    if _is_ciphertext(node):
        return yaml.ScalarNode(_TEXT, ENCRYPTED_PLACEHOLDER)
    if id(node) in seen:  # an alias
        return node
    seen.add(id(node))
    if isinstance(node, yaml.MappingNode):
        node.value = [(key, _without_ciphertext(value, seen)) for key, value in node.value]
    elif isinstance(node, yaml.SequenceNode):
        node.value = [_without_ciphertext(item, seen) for item in node.value]
    if isinstance(node, yaml.CollectionNode):
        node.flow_style = False  # between braces, PyYAML would write an empty value as text
    return node


def _is_ciphertext(node: yaml.Node) -> bool:
    if not isinstance(node, yaml.MappingNode) or len(node.value) != 1:
        return False
    key, value = node.value[0]
    return bool(key.value == "secure" and value.tag == _TEXT)


def _write_script(path: Path, body: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
