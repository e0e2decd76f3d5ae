"""Reads a stack file as the Pulumi CLI does, so that both arrive at the same Stack."""

import re
from pathlib import Path
from typing import Any

import yaml

from kubetide.spec.findings import Finding, StackError, suggest
from kubetide.spec.parse import MAX_CONFIG_BYTES, Parsed, parse_config
from kubetide.spec.stack import Stack

MAX_FILE_BYTES = 1024 * 1024
_MAX_DEPTH = 30
_TOP_LEVEL_KEYS = ("config", "secretsprovider", "encryptedkey", "encryptionsalt", "environment")

# Pulumi's YAML differs from PyYAML's: yes, off, dates and 1:30 stay text, and 1e3 is a number.
_WORDS = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}
_OCTAL = re.compile(r"[-+]?0[0-7]+")
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,17}|0x[0-9a-fA-F]{1,15}|0o[0-7]{1,20}|0b[01]{1,60})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]{1,2})?")


class _Unreadable(Exception):
    def __init__(self, line: int | None, message: str, fix: str) -> None:
        self.line, self.message, self.fix = line, message, fix


def load_stack(path: str | Path) -> Stack:
    """The stack in a file. Raises StackError if it is malformed; `check` judges what it says."""
    parsed = parse_file(Path(path))
    if parsed.findings or parsed.stack is None:
        raise StackError(parsed.findings)
    return parsed.stack


def parse_file(path: Path) -> Parsed:
    try:
        return parse_config(read_config(path))
    except StackError as error:
        return Parsed(None, error.findings)


def read_config(path: Path) -> dict[str, Any]:
    """The file's `config` map."""
    try:
        document = _Reader(_text_of(path)).document()
        if not isinstance(document, dict) or not isinstance(document.get("config"), dict):
            keys = [key for key in document if key not in _TOP_LEVEL_KEYS] if isinstance(document, dict) else []
            fix = "put the settings under a top-level `config:`"
            raise _Unreadable(None, "the file has no `config` map", suggest(keys[0], ["config"], fix) if keys else fix)
        if stray := [key for key in document if ":" in key]:
            raise _Unreadable(None, f"{stray[0]} stands outside `config`", "indent it under `config:`")
    except _Unreadable as error:
        place = f"{path.name}:{error.line}" if error.line else path.name
        raise StackError([Finding.error(place, error.message, error.fix, "unreadable-file")]) from None
    return dict(document["config"])


def _text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise _Unreadable(None, f"the file cannot be read: {error.strerror}", "check its permissions") from None
    if len(content) > MAX_FILE_BYTES:
        raise _Unreadable(None, "the file is larger than 1 MiB", "build the Stack in Python, or split it")
    try:
        return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise _Unreadable(line, "the file is not in UTF-8", "save it as UTF-8") from None


def _scalar(event: yaml.ScalarEvent) -> Any:
    text = event.value
    if event.style or event.tag == "tag:yaml.org,2002:str":
        return text
    if text in _WORDS:
        return _WORDS[text]
    digits = text if text.startswith("_") else text.replace("_", "")
    if _OCTAL.fullmatch(digits):
        message = f"YAML reads {text} as the octal number {int(digits[:20], 8)}"
        raise _Unreadable(_line(event), message, "put it in quotes, or drop the leading zero")
    if _INTEGER.fullmatch(digits):
        return int(digits, 0)
    return float(digits) if _FLOAT.fullmatch(digits) else text


def _line(event: yaml.Event) -> int | None:
    return event.start_mark.line + 1 if event.start_mark else None


class _Reader:
    """Builds values from the parser's events, counting them, so that runaway aliases are stopped unexpanded."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._events = yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0

    def document(self) -> Any:
        try:
            first = next((event for event in self._events if isinstance(event, yaml.NodeEvent)), None)
            value = self._value(first, 0) if first else None
            for event in self._events:
                if isinstance(event, yaml.ScalarEvent) and event.value:
                    raise _Unreadable(_line(event), "Pulumi reads only the first YAML document", "remove the `---`")
            return value
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line if error.problem_mark else 0
            if "\t" in "".join(self._text.splitlines()[line : line + 1]):
                raise _Unreadable(line + 1, "YAML does not allow a tab here", "indent with spaces") from None
            for number, text in enumerate(self._text.splitlines(), 1):
                if ":\xa0" in text or text.lstrip(" ").startswith("\xa0"):
                    raise _Unreadable(number, "YAML takes a no-break space for text", "type a plain space") from None
            fix = "check the indentation, quotes and brackets at and above this line"
            raise _Unreadable(line + 1, f"this is not valid YAML: {error.problem}", fix) from None
        except yaml.YAMLError:
            raise _Unreadable(None, "the file holds control characters", "save it as plain UTF-8 text") from None

    def _value(self, event: Any, depth: int) -> Any:
        before = self._size
        value: Any
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise _Unreadable(_line(event), f"*{event.anchor} names no anchor before it", "define the anchor first")
            value, size = self._anchors[event.anchor]
            self._grow(size, event, depth)
            return value
        self._grow(len(getattr(event, "value", "")) + 2, event, depth)
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, depth + 1) for item in iter(self._next_inside, None)]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - before
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key in iter(self._next_inside, None):
            if not isinstance(key, yaml.ScalarEvent):
                raise _Unreadable(_line(key), "a key must be plain text", "check the brackets on this line")
            self._grow(len(key.value), key, depth)
            value = self._value(next(self._events), depth)
            if key.value in own:
                raise _Unreadable(_line(key), f"the key {key.value} is there twice", "remove one of the two")
            if key.value != "<<" or key.style:
                own[key.value] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise _Unreadable(_line(key), "`<<` merges only maps", "point it at a map")
                merged = source | merged
        return merged | own

    def _next_inside(self) -> Any:
        event = next(self._events)
        return None if isinstance(event, yaml.CollectionEndEvent) else event

    def _grow(self, size: int, event: yaml.Event, depth: int) -> None:
        self._size += size
        if depth > _MAX_DEPTH:
            raise _Unreadable(_line(event), "the values are nested too deeply", "check the brackets")
        # Twice the limit, since merged keys that are overridden count here too.
        if self._size > 2 * MAX_CONFIG_BYTES:
            message = "the configuration, with its aliases expanded, is larger than 100 KiB"
            raise _Unreadable(_line(event), message, "build the Stack in Python, or split it")
