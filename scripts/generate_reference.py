"""Writes docs/stack-file.md from the spec, so that the two cannot disagree."""

import json
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from kubetide.spec import Stack
from kubetide.spec.parse import SECTIONS

PAGE = Path(__file__).parents[1] / "docs" / "stack-file.md"
MARK = "<!-- Below this line: python scripts/generate_reference.py -->\n"


def _leaves(annotation: Any) -> Iterator[Any]:
    if typing.get_origin(annotation) is typing.Literal or not typing.get_args(annotation):
        yield annotation
    else:
        for argument in typing.get_args(annotation):
            yield from _leaves(argument)


def _model(field: FieldInfo) -> type[BaseModel] | None:
    return next(
        (leaf for leaf in _leaves(field.annotation) if isinstance(leaf, type) and issubclass(leaf, BaseModel)), None
    )


def _rows(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for field in model.model_fields.values():
        key = f"{prefix}{field.alias}"
        if field.description:
            literals = [leaf for leaf in _leaves(field.annotation) if typing.get_origin(leaf) is typing.Literal]
            choices = ", ".join(f"`{value}`" for literal in literals for value in typing.get_args(literal))
            default = "" if field.default_factory or field.default in (None, [], {}) else field.default
            shown = "required" if field.is_required() else default != "" and f"`{json.dumps(default).strip(chr(34))}`"
            only = {"aws": "AWS", "selectel": "Selectel"}.get((field.json_schema_extra or {}).get("cloud"), "")
            meaning = field.description + (f" One of {choices}." if choices else "")
            yield f"| `{key}` | {only} | {shown or ''} | {meaning} |"
        if inner := _model(field):
            step = {dict: ".NAME.", list: "[]."}.get(typing.get_origin(field.annotation), ".")
            yield from _rows(inner, key + step)


def page() -> str:
    lines = []
    for field in Stack.model_fields.values():
        if field.alias in SECTIONS:
            lines += ["", f"## `kubetide:{field.alias}`", ""]
            lines += [field.description, ""] if field.description else []
            if model := _model(field):
                lines += ["| Key | Only on | Default | Meaning |", "|---|---|---|---|", *_rows(model)]
    return PAGE.read_text().partition(MARK)[0] + MARK + "\n".join(lines).rstrip() + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
