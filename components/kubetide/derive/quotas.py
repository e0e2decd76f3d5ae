"""What a namespace's workloads and jobs need at most."""

from dataclasses import replace

from kubetide.capacity.resources import Resources
from kubetide.derive.pods import job_pods, workload_pods
from kubetide.spec import Stack
from kubetide.spec.quantity import to_bytes, to_millicores


def with_surge(pods: int, kind: str) -> int:
    """A Deployment's rollout adds a quarter by default."""
    return pods + (-(-pods // 4) if kind == "Deployment" else 0)


def workloads_need(stack: Stack, namespace: str) -> Resources:
    total = Resources()
    for name, workload in stack.workloads.items():
        if workload.namespace == namespace:
            one, vertical = workload_pods(stack, name).requests, workload.vertical
            if vertical and vertical.mode != "Off":
                cpu, memory = to_millicores(vertical.max.cpu or "0"), to_bytes(vertical.max.memory or "0")
                one = replace(one, cpu=max(one.cpu, cpu), memory=max(one.memory, memory))
            total += one * with_surge(workload.most, workload.kind)
    return total


def jobs_need(stack: Stack, namespace: str) -> Resources:
    pods = [job_pods(stack, name) for name, job in stack.jobs.items() if job.namespace == namespace]
    return sum((each.requests * each.count for each in pods), Resources())


def quota_of(stack: Stack, namespace: str) -> Resources:
    stated, need = stack.quotas[namespace], workloads_need(stack, namespace)
    return Resources(
        cpu=to_millicores(stated.cpu) if stated.cpu else need.cpu,
        memory=to_bytes(stated.memory) if stated.memory else need.memory,
        pods=need.pods if stated.pods is None else stated.pods,
    )
