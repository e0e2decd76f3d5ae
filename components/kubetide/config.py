"""The stack, from the running Pulumi program's configuration."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import pulumi
from pulumi.runtime import config as runtime_config

from kubetide.checks import check_parsed
from kubetide.component import StackRefused
from kubetide.spec import Stack, StackError
from kubetide.spec.findings import Mistake
from kubetide.spec.parse import PLACE_KEYS, SECTIONS, parse_config, secret_refused
from kubetide.spec.stack_file import written_config
from kubetide.spec.yaml_reader import read_yaml


def stack_from_config() -> Stack:
    """Reads the `kubetide:` keys and the region, and stops the program if they are malformed."""
    keys = {
        *(key for place in PLACE_KEYS.values() for key in place.values()),
        *(f"kubetide:{name}" for name in SECTIONS),
    }
    # All of ours, so that a misspelt one is noticed.
    keys |= {key for key in runtime_config.get_config_env() if key.startswith(("kubetide:", "selectel:"))}
    if secrets := [key for key in sorted(keys) if key.startswith("kubetide:") and runtime_config.is_config_secret(key)]:
        raise StackRefused(map(secret_refused, secrets))
    config = {key: value for key in sorted(keys) if (value := pulumi.runtime.get_config(key)) is not None}
    parsed = parse_config(config, _own_file())
    if parsed.findings or parsed.stack is None:
        raise StackRefused(check_parsed(parsed))
    return parsed.stack


def _own_file() -> dict[str, Any] | None:
    """The engine hands over 1.10 as 1.1, and 010 as 8. The file is read only for how they were written."""
    with suppress(Mistake, StackError, OSError):
        here = Path.cwd()
        projects = (folder / name for folder in (here, *here.parents) for name in ("Pulumi.yaml", "Pulumi.yml"))
        if (project := next(filter(Path.is_file, projects), None)) and isinstance(settings := read_yaml(project), dict):
            folder = project.parent / str(settings.get("stackConfigDir") or "")
            return written_config(folder / f"Pulumi.{pulumi.get_stack()}{project.suffix}")
    return None
