"""What every component shares: options for its children, and a way to refuse."""

from collections.abc import Iterable
from typing import Any

import pulumi

from kubetide.checks import errors_under
from kubetide.derive.names import digest
from kubetide.spec import Finding, Stack, StackError
from kubetide.spec.findings import errors_in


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


class Component(pulumi.ComponentResource):
    def child(self, **options: Any) -> pulumi.ResourceOptions:
        return pulumi.ResourceOptions(parent=self, **options)
