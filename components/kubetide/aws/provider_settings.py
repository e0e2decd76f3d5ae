"""The settings of the AWS provider that a resource uses, for the tools that must act as it does."""

import json
from typing import Any

import pulumi
from pydantic.alias_generators import to_snake

_STRUCTURED = ("assumeRoles",)


def provider_settings(resource: pulumi.Resource, *keys: str) -> pulumi.Output[dict[str, Any]]:
    """Those of the camelCase keys that are set, on an explicit provider or else under `aws:` in the stack."""
    provider = resource.get_provider("aws:index:Provider")
    config = pulumi.Config("aws")
    # An explicit provider holds each of its inputs, though its class exposes only some.
    values = {key: vars(provider).get(to_snake(key)) if provider else config.get(key) for key in keys}
    return pulumi.Output.from_input(values).apply(
        lambda known: {key: _decoded(key, value) for key, value in known.items() if value}
    )


def _decoded(key: str, value: Any) -> Any:
    return json.loads(value) if key in _STRUCTURED and isinstance(value, str) else value


def last_role(settings: dict[str, Any]) -> str | None:
    """The role that the provider ends up as, if it assumes any."""
    role: dict[str, str] = (settings.get("assumeRoles") or [{}])[-1]
    return role.get("roleArn") or role.get("role_arn")
