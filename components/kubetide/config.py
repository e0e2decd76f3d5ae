"""The stack, from the running Pulumi program's configuration."""

import pulumi
from pulumi.runtime import config as runtime_config

from kubetide.checks import check_parsed
from kubetide.component import StackRefused
from kubetide.spec import Stack
from kubetide.spec.parse import PLACE_KEYS, SECTIONS, parse_config, secret_refused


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
    parsed = parse_config({key: value for key in sorted(keys) if (value := pulumi.runtime.get_config(key)) is not None})
    if parsed.findings or parsed.stack is None:
        raise StackRefused(check_parsed(parsed))
    return parsed.stack
