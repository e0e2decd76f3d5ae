"""Quotas. Services and offline jobs each have their own, told apart by priority class."""

from kubetide.capacity.resources import Resources
from kubetide.derive import quotas
from kubetide.derive.manifests.common import Manifest, manifest, present
from kubetide.derive.manifests.jobs import priority_class_name
from kubetide.derive.pods import job_pods
from kubetide.spec import Stack
from kubetide.spec.quantity import format_bytes, format_cpu


def _quota(name: str, stack: Stack, namespace: str, most: Resources, operator: str) -> Manifest:
    offline = sorted(
        {priority_class_name(job_pods(stack, each)) for each, job in stack.jobs.items() if job.namespace == namespace}
    )
    scope = {"matchExpressions": [{"scopeName": "PriorityClass", "operator": operator, "values": offline}]}
    hard = {"requests.cpu": format_cpu(most.cpu), "requests.memory": format_bytes(most.memory), "pods": str(most.pods)}
    spec = present(
        hard={key: value for key, value in hard.items() if value != "0"}, scopeSelector=scope if offline else None
    )
    return manifest("v1", "ResourceQuota", name, namespace, spec=spec)


def for_services(stack: Stack, namespace: str) -> Manifest:
    return _quota("kubetide", stack, namespace, quotas.quota_of(stack, namespace), "NotIn")


def for_jobs(stack: Stack, namespace: str) -> Manifest:
    return _quota("kubetide-offline", stack, namespace, quotas.jobs_need(stack, namespace), "In")


def limit_range(stack: Stack, namespace: str) -> Manifest:
    """Under a quota, a pod with no requests would be refused."""
    stated = stack.quotas[namespace]
    defaults = {"type": "Container", "defaultRequest": {"cpu": stated.default_cpu, "memory": stated.default_memory}}
    return manifest("v1", "LimitRange", "kubetide", namespace, spec={"limits": [defaults]})
