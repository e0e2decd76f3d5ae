"""Pods and their autoscalers."""

from collections.abc import Iterator

from kubetide.checks.pod_scaling import DAEMON_SET_IS_SCALED, budget_problem
from kubetide.checks.workloads import REPLICAS_WHILE_SCALED
from kubetide_policies.pods import containers, pod_template
from kubetide_policies.policy import Policy, Problems, Violations
from kubetide_policies.program import UNKNOWN, Program, Resource, dig, is_known, number

HPA = "HorizontalPodAutoscaler"
SCALERS = (HPA, "ScaledObject")


def _target_of(program: Program, scaler: Resource) -> Resource | None:
    kind, name = scaler["spec.scaleTargetRef.kind"] or "Deployment", scaler["spec.scaleTargetRef.name"]
    if not isinstance(kind, str):
        return None
    by_source = program.referred_to(scaler, "spec", kind) if name is UNKNOWN else []
    return program.object(scaler, kind, name, scaler.namespace) or next(iter(by_source), None)


def scaled(program: Program) -> Iterator[tuple[Resource, Resource]]:
    return ((scaler, target) for scaler in program.all(*SCALERS) if (target := _target_of(program, scaler)))


def pod_requests(resource: Resource) -> Problems:
    """Every container requests CPU and memory: the autoscalers see nothing else."""
    if dig(pod_template(resource), "spec.resources"):
        return
    for container in containers(resource):
        # A limit with no request is also the request.
        missing = [
            each
            for each in ("cpu", "memory")
            if not any(dig(container, f"resources.{side}.{each}") for side in ("requests", "limits"))
        ]
        if missing:
            yield f"the container {container.get('name')} requests no {' or '.join(missing)}", "set resources.requests"


def replicas_or_scale(program: Program) -> Violations:
    """A scaled workload states no `replicas`."""
    for _, target in scaled(program):
        if number(target["spec.replicas"]) is not None and not target.ignores("spec.replicas"):
            yield target, REPLICAS_WHILE_SCALED


def hpa_target(resource: Resource) -> Problems:
    """No HPA points at a DaemonSet."""
    if resource.is_a(*SCALERS) and resource["spec.scaleTargetRef.kind"] == "DaemonSet":
        yield DAEMON_SET_IS_SCALED


def _selected(program: Program, budget: Resource) -> Iterator[Resource]:
    wanted = budget["spec.selector.matchLabels"]
    if isinstance(wanted, dict) and is_known(wanted):
        for each in program.all("Deployment", "StatefulSet"):
            labels = each["spec.template.metadata.labels"]
            matches = isinstance(labels, dict) and wanted.items() <= labels.items()
            if matches and each.namespace == budget.namespace and program.together(budget, each):
                yield each


def _aim_is_known(scaler: Resource) -> bool:
    return is_known([scaler["spec.scaleTargetRef"], scaler.namespace])


def _fewest_pods(program: Program, budget: Resource, targets: dict[Resource, Resource | None]) -> int | None:
    """`targets` is by scaler."""
    counts = {
        each: 1 if each["spec.replicas"] is None else each["spec.replicas"] for each in _selected(program, budget)
    }
    unnamed = any(each.object_name is UNKNOWN for each in counts)
    for scaler, target in targets.items():
        if target in counts:
            counts[target] = scaler["spec.minReplicas"] or scaler["spec.minReplicaCount"] or 1
        elif target is None and program.together(budget, scaler) and (unnamed or not _aim_is_known(scaler)):
            return None
    return sum(counts.values()) if counts and is_known(list(counts.values())) else None


def disruption_budget(program: Program) -> Violations:
    """A disruption budget allows an eviction, even at the workload's minimum."""
    targets = {scaler: _target_of(program, scaler) for scaler in program.all(*SCALERS)}
    for budget in program.all("PodDisruptionBudget"):
        min_available = budget["spec.minAvailable"]
        fewest = _fewest_pods(program, budget, targets) if min_available else None
        yield budget, budget_problem(budget["spec.maxUnavailable"], min_available, fewest)


POLICIES = [
    Policy(each=pod_requests),
    Policy(whole=replicas_or_scale),
    Policy(each=hpa_target),
    Policy(whole=disruption_budget),
]
