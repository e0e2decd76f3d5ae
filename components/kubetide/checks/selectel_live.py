"""Findings that need what was observed of the Selectel project."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from kubetide.checks.selectel_cluster import reserved_range_problem
from kubetide.derive import mks
from kubetide.derive.groups import ScalingGroup, scaling_groups
from kubetide.spec import Finding, Stack
from kubetide.spec.quantity import GIB, MIB, to_bytes, to_millicores

_CLUSTER_QUOTAS = {
    "basic": "mks_cluster_zonal",
    "high-availability": "mks_cluster_regional",
    "multi-az": "mks_cluster_high_availability_multi_az",
}
_RAISE_QUOTA = "raise the project's quota in Selectel's panel"


@dataclass(frozen=True)
class LiveGroup:
    group: str
    zone: str
    shape: str
    size: int


@dataclass(frozen=True)
class LiveProject:
    """`free` is the unused quota, by name and zone. `groups` are this stack's own."""

    versions: Sequence[str]
    free: Mapping[tuple[str, str], int]
    cluster_id: str | None = None
    cluster_version: str | None = None
    groups: Sequence[LiveGroup] = ()


def findings(stack: Stack, live: LiveProject) -> Iterator[Finding]:
    yield from _version_is_offered(stack, live)
    yield from _cluster_quota(stack, live)
    yield from _group_quota(stack, live)


def _version_is_offered(stack: Stack, live: LiveProject) -> Iterator[Finding]:
    version, wanted_patch = stack.cluster.version, stack.cluster.min_patch or 0
    known = [each.rpartition(".") for each in (*live.versions, live.cluster_version or "")]
    patches = [int(patch) for minor, _, patch in known if minor == version]
    if not patches and live.cluster_id is None:
        fix = f"use one of: {', '.join(sorted({minor for minor, _, _ in known if minor}))}"
        yield Finding.error("cluster.version", f"MKS does not offer Kubernetes {version}", fix, "version-is-offered")
    elif patches and wanted_patch > max(patches):
        message = f"the newest patch that MKS offers is {version}.{max(patches)}"
        yield Finding.error("cluster.minPatch", message, f"lower it to {max(patches)}", "version-is-offered")


def _cluster_quota(stack: Stack, live: LiveProject) -> Iterator[Finding]:
    quota = _CLUSTER_QUOTAS[mks.cluster_type(stack)]
    free = [amount for (name, _), amount in live.free.items() if name == quota]
    if live.cluster_id is None and free and max(free) < 1:
        yield Finding.error(
            "cluster", f"the cluster needs 1 of the quota {quota}, and 0 is free", _RAISE_QUOTA, "quota"
        )


def _per_node(stack: Stack, name: str) -> dict[str, int]:
    group = stack.node_groups[name]
    return {
        "compute_cores": to_millicores(group.cpu or "0") // 1000,
        "compute_ram": to_bytes(group.memory or "0") // MIB,
        f"volume_gigabytes_{mks.disk_type(stack, group)}": to_bytes(group.disk_size) // GIB,
    }


def sizes_held(stack: Stack, scaling: ScalingGroup, live: LiveProject) -> tuple[int, int]:
    """The live nodes of this scaling group: those that stay, and those of another shape, which will be replaced."""
    shape = mks.shape_of(mks.group_inputs(stack, scaling, ""))
    ours = [each for each in live.groups if (each.group, each.zone) == (scaling.group, scaling.zones[0])]
    staying = sum(each.size for each in ours if each.shape == shape)
    return staying, sum(each.size for each in ours) - staying


def _group_quota(stack: Stack, live: LiveProject) -> Iterator[Finding]:
    at_first: Counter[tuple[str, str]] = Counter()
    at_most: Counter[tuple[str, str]] = Counter()
    held: Counter[tuple[str, str]] = Counter()
    for name in stack.node_groups:
        for scaling in scaling_groups(stack, name):
            staying, replaced = sizes_held(stack, scaling, live)
            for quota, amount in _per_node(stack, name).items():
                key = quota, scaling.zones[0]
                held[key] += amount * staying
                # A replacement starts at the old group's size, while that group still holds its own quota.
                at_first[key] += amount * max(scaling.min, staying or min(replaced, scaling.max))
                at_most[key] += amount * scaling.max
    for key in sorted(at_most):
        quota, zone = key
        if key not in live.free:
            message = (
                f"the project has no quota {quota} in {zone}, so the groups' need of {at_most[key]} cannot be checked"
            )
            yield Finding.warning("nodeGroups", message, "make sure that the zone offers it", "quota")
        elif (available := max(live.free[key], 0) + held[key]) < at_first[key]:
            message = (
                f"at their minimum the groups need {at_first[key]} of {quota} in {zone}, and {available} is available"
            )
            yield Finding.error("nodeGroups", message, f"{_RAISE_QUOTA}, or lower min", "quota")
        elif available < at_most[key]:
            message = (
                f"at their maximum the groups need {at_most[key]} of {quota} in {zone}, and {available} is available"
            )
            yield Finding.warning("nodeGroups", message, f"{_RAISE_QUOTA}, or they stop growing before max", "quota")


def own_subnet(stack: Stack, network_id: str, cidr: str, dhcp: bool) -> Iterator[Finding]:
    path = "cluster.network.subnets"
    if network_id != stack.cluster.network.id:
        yield Finding.error(path, f"the subnet is in the network {network_id}", "set network.id to that", "own-network")
    if dhcp:
        yield Finding.error(path, "MKS refuses a subnet that has DHCP", "turn DHCP off on it", "own-network")
    if problem := reserved_range_problem(cidr):
        yield Finding.error(path, *problem, "own-network")
