"""Placeholder pods."""

from collections.abc import Iterator

from kubetide.capacity import aws_nodes, selectel_nodes
from kubetide.capacity.reading import requests_of
from kubetide.capacity.resources import Resources
from kubetide.capacity.scaling import DEFAULT_CUTOFF, Group, Pods
from kubetide.checks.capacity import misfit
from kubetide.checks.headroom import placeholder_priority_problem
from kubetide.spec.quantity import GIB, MIB
from kubetide_policies.node_groups import ASG, MANAGED, MKS, AwsGroup, is_node_group
from kubetide_policies.pods import HELM, Autoscaler, containers, is_placeholder, pod_template, runs_karpenter
from kubetide_policies.policy import Policy, Problems, Violations
from kubetide_policies.program import UNKNOWN, Program, Resource, dig, is_known, number

# Disks are left out of the question by making them larger than any request.
_ANY_DISK = 1024**2 * GIB


def _classes(program: Program) -> Iterator[tuple[Resource, Resource]]:
    """Each placeholder with its priority class, where this program declares that."""
    for placeholder in filter(is_placeholder, program.resources):
        name = dig(pod_template(placeholder), "spec.priorityClassName")
        by_source = program.referred_to(placeholder, "spec", "PriorityClass") if name is UNKNOWN else []
        if found := program.object(placeholder, "PriorityClass", name) or next(iter(by_source), None):
            yield placeholder, found


def _cutoff(program: Program, near: Resource) -> int:
    """A flag that is unknown at preview holds a name or an id, not this number."""
    flag = "expendable-pods-priority-cutoff"
    stated = [chart[f"values.extraArgs.{flag}"] for chart in program.beside(near, *HELM)]
    for autoscaler in Autoscaler.all(program):
        if autoscaler.resource in program.beside(near, autoscaler.resource.type):
            stated += autoscaler.flags.every(flag)
    return next((int(each) for each in reversed(stated) if str(each).lstrip("-").isdigit()), DEFAULT_CUTOFF)


def placeholder_priority(program: Program) -> Violations:
    """A placeholder's priority is below 0, and not below the autoscaler's cutoff."""
    for placeholder in filter(is_placeholder, program.resources):
        if not dig(pod_template(placeholder), "spec.priorityClassName"):
            yield placeholder, placeholder_priority_problem(0, DEFAULT_CUTOFF)
    for placeholder, priority_class in _classes(program):
        if (value := number(priority_class["value"])) is not None:
            yield priority_class, placeholder_priority_problem(value, _cutoff(program, placeholder))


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


def _free_room(program: Program, group: Resource) -> list[Resources] | None:
    if group.is_a(*MKS):
        cpus, memory = number(group["cpus"]), number(group["ramMb"])
        if not (cpus and memory):
            return None
        capacity = selectel_nodes.node_capacity(cpus, memory * MIB, 0, _ANY_DISK)
        return [selectel_nodes.node_allocatable(capacity) - selectel_nodes.DAEMONSET_REQUESTS]
    instances = AwsGroup(program, group).instances
    return (
        None
        if instances is None
        else [
            aws_nodes.node_allocatable(each, _ANY_DISK, group.is_a(MANAGED)) - aws_nodes.DAEMONSET_REQUESTS
            for each in instances[:1]
        ]
    )


def nodes_beside(program: Program, workload: Resource) -> list[Group]:
    """A node of each group that it may run on; none at all if the size of one is out of sight."""
    selector = dig(pod_template(workload), "spec.nodeSelector")
    groups = [each for each in program.beside(workload, MANAGED, ASG, *MKS) if is_node_group(each)]
    rooms = {
        each: _free_room(program, each)
        for each in groups
        if not _ruled_out(each, selector if isinstance(selector, dict) else {})
    }
    if any(map(runs_karpenter, program.resources)) or not all(rooms.values()) or not program.cluster_of(workload):
        return []
    return [Group(group.name, free, free, {}, (), 0, 1) for group, room in rooms.items() for free in room or []]


def pod_fits_a_node(program: Program) -> Violations:
    """A placeholder fits a node of the program's groups, after reservations and DaemonSets."""
    for placeholder in filter(is_placeholder, program.resources):
        sizes = {"containers": [{"resources": dig(each, "resources") or {}} for each in containers(placeholder)]}
        if is_known(sizes) and (nodes := nodes_beside(program, placeholder)):
            try:
                yield placeholder, misfit(Pods(placeholder.name, requests_of(sizes), 1), nodes)
            except ValueError as error:
                yield placeholder, (str(error), "write its requests like 500m and 512Mi")


def _ruled_out(group: Resource, selector: dict[str, object]) -> bool:
    labels = group["labels"] if isinstance(group["labels"], dict) else {}
    return any(
        key in labels and UNKNOWN not in (value, labels[key]) and labels[key] != value
        for key, value in selector.items()
    )


POLICIES = [
    Policy(whole=placeholder_priority),
    Policy(whole=placeholder_never_preempts),
    Policy(whole=placeholder_not_default),
    Policy(each=placeholder_grace_period),
    Policy(whole=pod_fits_a_node),
]
