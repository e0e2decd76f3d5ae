"""From a Pulumi configuration to a Stack, reporting every mistake at once."""

import json
import typing
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from kubetide.spec.findings import Finding, Mistake, suggest
from kubetide.spec.stack import Stack

MAX_CONFIG_BYTES = 100 * 1024
SECTIONS = ("cluster", "nodeGroups", "autoscaler", "workloads", "headroom", "jobs", "quotas", "charts", "waivers")
# Where the fields of a Stack that stand outside those sections come from.
PLACE_KEYS = {
    "aws": {"region": "aws:region"},
    "selectel": {"region": "selectel:region", "projectId": "selectel:projectId"},
}
Location = tuple[str | int, ...]


@dataclass(frozen=True)
class Parsed:
    """`stack` holds what could be read, so that it can still be checked; `whole` says that no value was left out."""

    stack: Stack | None
    findings: list[Finding]
    whole: bool = False


def parse_config(config: Mapping[str, Any]) -> Parsed:
    """`config` maps keys such as `kubetide:cluster` to their values."""
    text = json.dumps(config, separators=(",", ":"), ensure_ascii=False)
    if (size := len(text.encode(errors="replace"))) > MAX_CONFIG_BYTES:
        message = f"the configuration is {size // 1024} KiB as JSON; Pulumi can hand a program 100 KiB safely"
        return Parsed(None, [Finding.error("config", message, "build the Stack in Python, or split it", "too-large")])
    config = json.loads(text)
    findings = list(_stray_keys(config))
    data = {name: _decoded(config.get(f"kubetide:{name}")) for name in SECTIONS}
    if secrets := list(_secure_values(data, ())):
        return Parsed(None, findings + [secret_refused(_path(location)) for location in secrets])
    place_keys = PLACE_KEYS[_cloud_of(data["cluster"], config)]
    data |= {field: config.get(key) for field, key in place_keys.items()}

    whole, first = True, True
    while True:
        try:
            return Parsed(Stack.model_validate(data, by_alias=True, by_name=False), findings, whole)
        except ValidationError as failure:
            errors = failure.errors()
        if first:
            findings += [_finding(error, place_keys) for error in _without_echoes(errors)]
        first = False
        whole = whole and all(error["type"] == "extra_forbidden" for error in errors)
        # Backwards, so that removing an item from a list does not move the next one.
        if not any([_remove(data, _location(error)) for error in reversed(errors)]):  # noqa: C419
            return Parsed(None, findings)


def secret_refused(path: str) -> Finding:
    return Finding.error(
        path,
        "this is a Pulumi secret, and kubetide would copy it into resources as plain text",
        "keep it in a Kubernetes Secret, and name that in env as {secret: NAME, key: KEY}",
        "secret-in-stack",
    )


def _cloud_of(cluster: Any, config: Mapping[str, Any]) -> str:
    stated = str(cluster.get("cloud")).strip().lower() if isinstance(cluster, dict) else None
    return stated if stated in PLACE_KEYS else "selectel" if "selectel:region" in config else "aws"


def _decoded(value: Any) -> Any:
    """Pulumi also takes a structured value as one line of JSON."""
    try:
        return json.loads(value or "null") if isinstance(value, str) else value
    except ValueError:
        return value


def _stray_keys(config: Mapping[str, Any]) -> Iterator[Finding]:
    known = [f"kubetide:{name}" for name in SECTIONS]
    for key in config:
        namespace, _, name = key.rpartition(":")
        if key not in known and (namespace == "kubetide" or (name in SECTIONS and not namespace)):
            yield Finding.error(key, f"unknown key {key}", suggest(name, known), "unknown-key")
        elif namespace == "selectel" and key not in (ours := PLACE_KEYS["selectel"].values()):
            fix = suggest(name, ours, "remove it: Selectel's credentials come from the OS_* environment variables")
            yield Finding.error(key, f"unknown key {key}", fix, "unknown-key")
        elif key not in known and name in SECTIONS and suggest(namespace, ["kubetide"], "no") != "no":
            yield Finding.error(key, f"unknown key {key}", f"did you mean kubetide:{name}?", "unknown-key")


def _secure_values(value: Any, location: Location) -> Iterator[Location]:
    if isinstance(value, dict) and list(value) == ["secure"] and str(value["secure"]).startswith(("v1:", "AAAB")):
        yield location
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _secure_values(item, (*location, key))


def _location(error: ErrorDetails) -> Location:
    return tuple(part for part in error["loc"] if part not in ("<map>", "<text>", "[key]"))


def _path(location: Location) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _models_in(argument)


def _keys_beside(location: Location) -> list[str]:
    model: type[BaseModel] = Stack
    entry_name_follows = False
    for part in location[:-1]:
        if entry_name_follows or isinstance(part, int):
            entry_name_follows = False
            continue
        annotation = next(field.annotation for field in model.model_fields.values() if field.alias == part)
        model, entry_name_follows = next(_models_in(annotation)), typing.get_origin(annotation) is dict
    return [str(field.alias) for field in model.model_fields.values()]


def _without_echoes(errors: list[ErrorDetails]) -> Iterator[ErrorDetails]:
    """A misspelt key is one mistake, although it also leaves the right key missing."""
    unknown = [_location(error) for error in errors if error["type"] == "extra_forbidden"]
    fixes = {(location[:-1], suggest(str(location[-1]), _keys_beside(location))) for location in unknown}
    for error in errors:
        location = _location(error)
        if error["type"] != "missing" or (location[:-1], f"did you mean {location[-1]}?") not in fixes:
            yield error


def _finding(error: ErrorDetails, place_keys: Mapping[str, str]) -> Finding:
    location, kind, context = _location(error), error["type"], error.get("ctx", {})
    path = place_keys.get(_path(location), _path(location))
    key = path if path in place_keys.values() else str(location[-1])
    if kind == "extra_forbidden":
        return Finding.error(path, f"unknown key {key}", suggest(key, _keys_beside(location)), "unknown-key")
    if kind == "missing":
        key = f"kubetide:{key}" if location == ("cluster",) else key
        return Finding.error(path, f"{key} is missing", f"add {key}", "missing-key")
    if isinstance(mistake := context.get("error"), Mistake):
        return Finding.error(path, mistake.message, mistake.fix, "invalid-value")
    value = error["input"]
    shown = "a map" if isinstance(value, dict) else "a list" if isinstance(value, list) else repr(value)[:80]
    wanted = "a map of keys and values" if kind in ("model_type", "dict_type") else error["msg"].split(", unable")[0]
    return Finding.error(
        path, f"{shown} is not valid here", f"write {wanted.removeprefix('Input should be ')}", "invalid-value"
    )


def _remove(data: Any, location: Location) -> bool:
    """Removes the value at the location or, where it is missing, the nearest thing that holds it."""
    if not location or location[0] not in (data if isinstance(data, dict) else range(len(data))):
        return False
    inner = data[location[0]]
    if not (isinstance(inner, dict | list) and _remove(inner, location[1:])):
        del data[location[0]]
    return True
