"""The size and placement of the pods that a stack runs."""

from dataclasses import replace

from kubetide.capacity.resources import Resources
from kubetide.capacity.scaling import Pods
from kubetide.derive.names import GPU_RESOURCE, GROUP_LABEL
from kubetide.spec import Stack
from kubetide.spec.quantity import MIB, to_bytes, to_millicores
from kubetide.spec.taints import Toleration

AUTOSCALER_REQUESTS = Resources(cpu=100, memory=600 * MIB, pods=1)


def _on_group(stack: Stack, pods: Pods, name: str | None) -> Pods:
    if name is None:
        return pods
    taints = sorted(stack.node_groups[name].taints) if name in stack.node_groups else []
    tolerations = dict.fromkeys([*map(Toleration.of, taints), *pods.tolerations])
    return replace(pods, selector={**pods.selector, GROUP_LABEL: name}, tolerations=tuple(tolerations))


def _requests(cpu: str, memory: str, gpus: int = 0) -> Resources:
    return Resources(cpu=to_millicores(cpu), memory=to_bytes(memory), pods=1, gpus=gpus)


def workload_pods(stack: Stack, name: str) -> Pods:
    """The workload at its largest."""
    workload = stack.workloads[name]
    tolerations = (Toleration(GPU_RESOURCE, effect="NoSchedule"),) if workload.gpus and not workload.group else ()
    requests = _requests(workload.cpu, workload.memory, workload.gpus)
    return _on_group(stack, Pods(f"workloads.{name}", requests, workload.most, tolerations=tolerations), workload.group)


def placeholder_pods(stack: Stack, name: str) -> Pods | None:
    """None where the entry is incomplete, which the checks report."""
    headroom, path = stack.headroom[name], f"headroom.{name}"
    if headroom.for_ in stack.workloads and headroom.pods is not None:
        return replace(workload_pods(stack, headroom.for_), name=path, count=headroom.pods, priority=headroom.priority)
    if headroom.for_ is None and headroom.cpu and headroom.memory and headroom.replicas is not None:
        pods = Pods(path, _requests(headroom.cpu, headroom.memory), headroom.replicas, priority=headroom.priority)
        return _on_group(stack, pods, headroom.group)
    return None


def autoscaler_pod(stack: Stack) -> Pods:
    spec = stack.autoscaler
    pods = Pods("autoscaler", AUTOSCALER_REQUESTS, 1, spec.node_selector, tuple(spec.tolerations))
    return _on_group(stack, pods, spec.group)
