"""Serves the policies to Pulumi."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pulumi

from kubetide.installation import needing
from kubetide_policies.policy import Policy, Settings
from kubetide_policies.program import UNKNOWN, Program, Resource
from kubetide_policies.rules import POLICIES

with needing("policies", "the policy pack"):
    import pulumi_policy as crossguard
    from pulumi_policy.proxy import UnknownValueError

RECORDER = "record-inputs"
RECORDER_DESCRIPTION = "Finds nothing itself, but the policies that judge the whole program need it."
_JSON_TYPES = {int: "integer", list: "array"}
_WAIVERS = {"type": "object", "additionalProperties": {"type": "string", "pattern": "\\S"}}


def _plain(value: Any) -> Any:
    """Reading an unknown value would skip the whole policy, so each is read once here and replaced."""

    def item(key: Any) -> Any:
        try:
            return _plain(value[key])
        except UnknownValueError:
            return UNKNOWN

    if isinstance(value, Mapping):
        return {key: each for key in value if (each := item(key)) is not None}
    if isinstance(value, Sequence) and not isinstance(value, str):
        return [item(index) for index in range(len(value))]
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _settings(policy: Policy, configured: Settings) -> Settings:
    """A waiver in the stack's `kubetide:waivers` holds here too."""
    try:
        reason = json.loads(pulumi.runtime.get_config("kubetide:waivers") or "{}").get(policy.name)
    except (ValueError, AttributeError):
        reason = None  # The program reports a malformed section.
    return {**configured, "waivers": {"*": reason}} if reason else configured


class _Pack:
    """A stack policy is shown outputs, and in a first preview a Kubernetes object has none. So inputs are recorded."""

    def __init__(self) -> None:
        self._recorded: dict[str, Resource] = {}
        self._program: Program | None = None

    def resource(self, args: crossguard.ResourceValidationArgs) -> Resource:
        if args.urn not in self._recorded:
            inputs, ignored = _plain(args.props), list(args.opts.ignore_changes)
            self._recorded[args.urn] = Resource(args.resource_type, args.name, args.urn, inputs, ignored)
        return self._recorded[args.urn]

    def program(self, args: crossguard.StackValidationArgs) -> Program:
        if self._program is None:
            known = self._recorded
            for seen in args.resources:
                if resource := known.get(seen.urn):
                    resource.outputs = _plain(seen.props)
                    resource.provider = known.get(seen.provider.urn) if seen.provider else None
                    resource.sources = {
                        key: [known[each.urn] for each in sources if each.urn in known]
                        for key, sources in seen.property_dependencies.items()
                    }
            self._program = Program(known.values())
        return self._program

    def recorder(self) -> crossguard.Policy:
        def record(args: crossguard.ResourceValidationArgs, _report: crossguard.ReportViolation) -> None:
            self.resource(args)

        return crossguard.ResourceValidationPolicy(RECORDER, RECORDER_DESCRIPTION, record)

    def adapt(self, policy: Policy) -> crossguard.Policy:
        def judge(program: Program, configured: Settings, report: crossguard.ReportViolation) -> None:
            for resource, message in policy.judge(program, _settings(policy, configured)):
                report(message, resource.urn)

        def each(args: crossguard.ResourceValidationArgs, report: crossguard.ReportViolation) -> None:
            judge(Program([self.resource(args)]), args.get_config(), report)

        def whole(args: crossguard.StackValidationArgs, report: crossguard.ReportViolation) -> None:
            if not self._recorded:
                report(f"it cannot run while {RECORDER} is disabled\nfix: enable {RECORDER}", None)
            judge(self.program(args), args.get_config(), report)

        level = crossguard.EnforcementLevel.ADVISORY if policy.advisory else crossguard.EnforcementLevel.MANDATORY
        limits = {key: {"type": _JSON_TYPES[type(value)]} for key, value in policy.defaults.items()}
        schema = crossguard.PolicyConfigSchema({**limits, "waivers": _WAIVERS})
        if policy.each:
            return crossguard.ResourceValidationPolicy(policy.name, policy.description, each, level, schema)
        return crossguard.StackValidationPolicy(policy.name, policy.description, whole, level, schema)


def serve() -> None:
    pack = _Pack()
    crossguard.PolicyPack("kubetide", [pack.recorder(), *map(pack.adapt, POLICIES)])
