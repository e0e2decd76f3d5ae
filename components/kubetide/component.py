"""What every component shares: options for its children, a way to refuse, and what the cloud has answered."""

from collections.abc import Hashable, Iterable
from typing import Any
from weakref import WeakKeyDictionary

import pulumi
from pulumi.runtime.settings import get_monitor

from kubetide.checks import errors_under
from kubetide.derive.names import digest
from kubetide.spec import Finding, Stack, StackError
from kubetide.spec.findings import errors_in

# By monitor, since one process can run many programs: under mocks, or through the Automation API.
_ANSWERS: WeakKeyDictionary[Any, dict[Hashable, Any]] = WeakKeyDictionary()


class StackRefused(StackError, pulumi.RunError):
    """Pulumi shows a RunError without a traceback."""


def report(findings: Iterable[Finding], resource: pulumi.Resource | None = None) -> None:
    """Shows the warnings, and stops the program if there is an error."""
    findings = list(findings)
    for finding in findings:
        if finding.level == "warning":
            pulumi.log.warn(str(finding), resource)
    if errors := errors_in(findings):
        raise StackRefused(errors)


def refuse_errors(stack: Stack, *paths: str) -> None:
    """A component that is used alone answers only for its own part of the stack."""
    report(errors_under(stack, paths))


def owner() -> str:
    """Tells what this Pulumi stack made in a cloud from what another did."""
    return digest(pulumi.get_project(), pulumi.get_stack())


def answers() -> dict[Hashable, Any]:
    """What this run of the program has read from the clouds, so that no component asks again."""
    return _ANSWERS.setdefault(get_monitor(), {})


class Component(pulumi.ComponentResource):
    def child(self, **options: Any) -> pulumi.ResourceOptions:
        return pulumi.ResourceOptions(parent=self, **options)
