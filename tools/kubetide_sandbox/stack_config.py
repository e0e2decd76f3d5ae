"""The sandbox's copy of a stack file: the same configuration, without what would reach the user's own services."""

from contextlib import suppress
from pathlib import Path

import yaml

from kubetide_sandbox.aws.login import HARMLESS_SETTINGS
from kubetide_sandbox.errors import SandboxError

ENCRYPTED_PLACEHOLDER = "encrypted-value"

_TEXT = "tag:yaml.org,2002:str"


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
