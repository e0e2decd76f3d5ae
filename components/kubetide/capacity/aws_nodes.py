"""What is left of an EC2 instance for pods, on the EKS image for Amazon Linux 2023."""

from dataclasses import replace

from kubetide.capacity.aws_instances import InstanceType
from kubetide.capacity.resources import Resources
from kubetide.spec.quantity import GIB, MIB

AWS_NODE_POD = Resources(cpu=50, pods=1)
KUBE_PROXY_POD = Resources(cpu=100, pods=1)
DAEMONSET_REQUESTS = AWS_NODE_POD + KUBE_PROXY_POD
COREDNS_POD = Resources(cpu=100, memory=70 * MIB, pods=1)
COREDNS_REPLICAS = 2

_EVICTION_MEMORY = 100 * MIB


def node_capacity(instance: InstanceType, disk_bytes: int) -> Resources:
    """What the kubelet sees. The memory lost to the VM is Karpenter's cautious estimate: real nodes lose less."""
    memory_mib = instance.memory_mib - (64 if instance.arch == "arm64" else 0)
    overhead_mib = -(-memory_mib * 75 // 1000)
    return Resources(
        cpu=instance.vcpus * 1000,
        memory=(memory_mib - overhead_mib) * MIB,
        pods=instance.max_pods,
        gpus=instance.gpus,
        storage=disk_bytes,
    )


def node_allocatable(instance: InstanceType, disk_bytes: int, managed: bool) -> Resources:
    reserved = Resources(
        cpu=reserved_cpu(instance.vcpus),
        # Follows the network's pod limit, also where a managed group then lowers that limit.
        memory=(11 * instance.max_pods + 255) * MIB + _EVICTION_MEMORY,
        storage=GIB + disk_bytes // 10,
    )
    left = Resources(*(max(0, amount) for amount in (node_capacity(instance, disk_bytes) - reserved).amounts()))
    return replace(left, pods=min(left.pods, 250 if instance.vcpus >= 30 else 110)) if managed else left


def reserved_cpu(vcpus: int) -> int:
    """6% of the first core, 1% of the second, 0.5% of the next two and 0.25% of the rest."""
    return 60 + (10 if vcpus > 1 else 0) + 5 * min(2, max(0, vcpus - 2)) + 25 * max(0, vcpus - 4) // 10
