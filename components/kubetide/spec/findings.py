"""How a mistake is reported: its place, its cause and its fix."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self


@dataclass(frozen=True)
class Finding:
    level: Literal["error", "warning"]
    path: str
    message: str
    fix: str
    rule: str = ""
    line: int | None = None

    @classmethod
    def error(cls, path: str, message: str, fix: str, rule: str = "") -> Self:
        return cls("error", path, message, fix, rule)

    @classmethod
    def warning(cls, path: str, message: str, fix: str, rule: str = "") -> Self:
        return cls("warning", path, message, fix, rule)

    def __str__(self) -> str:
        is_placed = not self.line or self.path.endswith(f":{self.line}")
        place = self.path if is_placed else f"{self.path} (line {self.line})"
        return f"{place}: {self.message} [{self.rule}]\n  fix: {self.fix}"


def errors_in(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.level == "error"]


class StackError(Exception):
    """The stack cannot be used as it is written."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = list(findings)
        super().__init__("\n".join(map(str, self.findings)))


class Mistake(ValueError):
    """Raised for one value, by code that does not know where in the stack the value stands."""

    def __init__(self, message: str, fix: str, line: int | None = None) -> None:
        super().__init__(f"{message}; {fix}")
        self.message = message
        self.fix = fix
        self.line = line

    def at(self, path: str, rule: str) -> Finding:
        """`path` is a key's, or a file's name if the mistake has a line."""
        return Finding("error", f"{path}:{self.line}" if self.line else path, self.message, self.fix, rule, self.line)


def nearest(wrong: str, known: Iterable[str], likeness: float = 0.55) -> str | None:
    by_folded = {name.lower(): name for name in known}
    close = difflib.get_close_matches(wrong.lower(), by_folded, n=1, cutoff=likeness)
    return by_folded[close[0]] if close else None


def suggest(wrong: str, known: Iterable[str], otherwise: str = "") -> str:
    """A fix that names the nearest of the known names."""
    names = list(known)
    if close := nearest(wrong, names):
        return f"did you mean {close}?"
    return otherwise or f"use one of: {', '.join(sorted(set(names)))}"
