"""Offline jobs and quotas."""

from collections.abc import Iterator

from kubetide.capacity.resources import Resources
from kubetide.checks.syntax import Problem, cron_problem, dns_label_problem, time_zone_problem
from kubetide.derive import karpenter, quotas
from kubetide.spec import Finding, Stack
from kubetide.spec.quantity import format_bytes, format_cpu


def job_settings(stack: Stack) -> Iterator[Finding]:
    for name, job in stack.jobs.items():
        path = f"jobs.{name}"
        too_long = ("a CronJob's name has at most 52 characters", "shorten it") if len(name) > 52 else None
        problems = {
            path: dns_label_problem(name) or too_long,
            f"{path}.namespace": dns_label_problem(job.namespace),
            f"{path}.schedule": cron_problem(job.schedule),
            f"{path}.timeZone": time_zone_problem(job.time_zone),
        }
        yield from (Finding.error(place, *problem) for place, problem in problems.items() if problem)
        group = stack.node_groups.get(job.group or "")
        if job.buy_nodes and stack.autoscaler.priority_cutoff == 0:
            message = "with a priorityCutoff of 0, no pod that services can preempt gets a node"
            yield Finding.error(f"{path}.buyNodes", message, "lower autoscaler.priorityCutoff")
        elif not job.buy_nodes and group and not group.min and karpenter.is_used(stack):
            message = f"it buys no nodes, and {job.group} has no static ones, so it could never run"
            yield Finding.error(f"{path}.group", message, "set buyNodes: true, or give the group a min")


def quota_problem(quota: Resources, need: Resources) -> Problem:
    """A part of the quota that is 0 sets no limit."""
    parts = (
        ("cpu", quota.cpu, need.cpu, format_cpu),
        ("memory", quota.memory, need.memory, format_bytes),
        ("pods", quota.pods, need.pods, str),
    )
    for key, allowed, needed, text in parts:
        if 0 < allowed < needed:
            message = (
                f"it allows {text(allowed)} of {key}, and the workloads need {text(needed)} at their max, in a rollout"
            )
            return message, f"raise it to {text(needed)}, or lower their max: pods over the quota are never created"
    return None


def quota_holds_the_peak(stack: Stack) -> Iterator[Finding]:
    for namespace in stack.quotas:
        if problem := quota_problem(quotas.quota_of(stack, namespace), quotas.workloads_need(stack, namespace)):
            yield Finding.warning(f"quotas.{namespace}", *problem)


def quota_settings(stack: Stack) -> Iterator[Finding]:
    for namespace, stated in stack.quotas.items():
        path = f"quotas.{namespace}"
        if problem := dns_label_problem(namespace):
            yield Finding.error(path, *problem)
        elif quotas.quota_of(stack, namespace) == Resources():
            yield Finding.error(
                path, f"no workload runs in {namespace} to derive a quota from", "state cpu, memory or pods"
            )
        for name, workload in stack.workloads.items():
            if workload.namespace != namespace or not (vertical := workload.vertical) or vertical.mode == "Off":
                continue
            free = [each for each in vertical.resources if not (getattr(vertical.max, each) or getattr(stated, each))]
            if free:
                message = f"the VPA may raise the {free[0]} of {name} beyond the derived quota, and its pods be refused"
                yield Finding.warning(path, message, f"set workloads.{name}.vertical.max.{free[0]}")


SELF_CONTAINED = [job_settings]
RULES = [*SELF_CONTAINED, quota_holds_the_peak, quota_settings]
