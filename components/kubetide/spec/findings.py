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

    @classmethod
    def error(cls, path: str, message: str, fix: str, rule: str = "") -> Self:
        return cls("error", path, message, fix, rule)

    @classmethod
    def warning(cls, path: str, message: str, fix: str, rule: str = "") -> Self:
        return cls("warning", path, message, fix, rule)

    def __str__(self) -> str:
        return f"{self.path}: {self.message} [{self.rule}]\n  fix: {self.fix}"


def errors_in(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.level == "error"]


class StackError(Exception):
    """The stack cannot be used as it is written."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self.findings = list(findings)
        super().__init__("\n".join(map(str, self.findings)))


class Mistake(ValueError):
    """Raised for one value, by code that does not know where in the stack the value stands."""

    def __init__(self, message: str, fix: str) -> None:
        super().__init__(f"{message}; {fix}")
        self.message = message
        self.fix = fix


def suggest(wrong: str, known: Iterable[str], otherwise: str = "") -> str:
    """A fix that names the nearest of the known names."""
    by_folded = {name.lower(): name for name in known}
    if close := difflib.get_close_matches(wrong.lower(), by_folded, n=1, cutoff=0.55):
        return f"did you mean {by_folded[close[0]]}?"
    return otherwise or f"use one of: {', '.join(sorted(by_folded.values()))}"
