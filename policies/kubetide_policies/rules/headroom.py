"""Placeholder pods."""

from collections.abc import Iterator

from kubetide.capacity.placement import Pods
from kubetide.capacity.scaling import DEFAULT_CUTOFF
from kubetide.checks.capacity import misfit
from kubetide.checks.headroom import placeholder_priority_problem
from kubetide_policies.node_sizes import NodeSizes
from kubetide_policies.pods import HELM, Autoscaler, is_placeholder, pod_requests_of, pod_template
from kubetide_policies.policy import Policy, Problems, Violations
from kubetide_policies.program import UNKNOWN, Program, Resource, dig, number


def _classes(program: Program) -> Iterator[tuple[Resource, Resource]]:
    """Each placeholder with its priority class, where this program declares that."""
    for placeholder in filter(is_placeholder, program.resources):
        name = dig(pod_template(placeholder), "spec.priorityClassName")
        by_source = program.referred_to(placeholder, "spec", "PriorityClass") if name is UNKNOWN else []
        if found := program.object(placeholder, "PriorityClass", name) or next(iter(by_source), None):
            yield placeholder, found


def _cutoff(program: Program, near: Resource, autoscalers: list[Autoscaler]) -> int:
    """A flag that is unknown at preview holds a name or an id, not this number."""
    flag = "expendable-pods-priority-cutoff"
    stated = [chart[f"values.extraArgs.{flag}"] for chart in program.beside(near, *HELM)]
    for autoscaler in autoscalers:
        if program.together(near, autoscaler.resource):
            stated += autoscaler.flags.every(flag)
    return next((int(each) for each in reversed(stated) if str(each).lstrip("-").isdigit()), DEFAULT_CUTOFF)


def placeholder_priority(program: Program) -> Violations:
    """A placeholder's priority is below 0, and not below the autoscaler's cutoff."""
    for placeholder in filter(is_placeholder, program.resources):
        if not dig(pod_template(placeholder), "spec.priorityClassName"):
            yield placeholder, placeholder_priority_problem(0, DEFAULT_CUTOFF)
    autoscalers = list(Autoscaler.all(program))
    for placeholder, priority_class in _classes(program):
        if (value := number(priority_class["value"])) is not None:
            yield priority_class, placeholder_priority_problem(value, _cutoff(program, placeholder, autoscalers))


def placeholder_never_preempts(program: Program) -> Violations:
    """Placeholders push no other pod aside."""
    for _, priority_class in _classes(program):
        if priority_class["preemptionPolicy"] not in ("Never", UNKNOWN):
            yield (
                priority_class,
                ("idle placeholders would preempt real pods of lower priority", "set preemptionPolicy: Never"),
            )


def placeholder_not_default(program: Program) -> Violations:
    """The placeholders' priority class is not the cluster's default."""
    for _, priority_class in _classes(program):
        if priority_class["globalDefault"] is True:
            yield (
                priority_class,
                ("every pod would have the placeholders' priority, and none preempt them", "set globalDefault: false"),
            )


def placeholder_grace_period(resource: Resource) -> Problems:
    """A placeholder gives way at once."""
    seconds = dig(pod_template(resource), "spec.terminationGracePeriodSeconds")
    if is_placeholder(resource) and seconds not in (0, UNKNOWN):
        yield f"a pod that preempts it may wait {seconds or 30} s", "set terminationGracePeriodSeconds: 0"


def pod_fits_a_node(program: Program) -> Violations:
    """A placeholder fits a node of the program's groups, after reservations and DaemonSets."""
    nodes = NodeSizes(program)
    for placeholder in filter(is_placeholder, program.resources):
        if theirs := nodes.open_to(placeholder):
            try:
                if requests := pod_requests_of(placeholder):
                    yield placeholder, misfit(Pods(placeholder.name, requests, 1), theirs)
            except ValueError as error:
                yield placeholder, (str(error), "write its requests like 500m and 512Mi")


POLICIES = [
    Policy(whole=placeholder_priority),
    Policy(whole=placeholder_never_preempts),
    Policy(whole=placeholder_not_default),
    Policy(each=placeholder_grace_period),
    Policy(whole=pod_fits_a_node),
]
