"""When the Cluster Autoscaler finds a node underused."""

from kubetide.capacity.resources import Resources

_NOTHING = Resources()


def utilization(
    requests: Resources, allocatable: Resources, ignored: Resources = _NOTHING, gpu_node: bool = False
) -> float:
    """The larger of the CPU's and the memory's share; on a GPU node, the GPUs' alone.

    `requests` includes `ignored`, the DaemonSet or mirror pods that leave both sides.
    """
    used, room = requests - ignored, allocatable - ignored
    pairs = [(used.gpus, room.gpus)] if gpu_node else [(used.cpu, room.cpu), (used.memory, room.memory)]
    return max(part / whole if whole > 0 else 0.0 for part, whole in pairs)
