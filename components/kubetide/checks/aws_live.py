"""Findings that need what was observed of the account."""

from collections.abc import Iterator, Mapping

from kubetide.derive.zones import control_plane_zones
from kubetide.spec import Finding, Stack


def provider_region(stack: Stack, region: str) -> Iterator[Finding]:
    if region != stack.region:
        message = f"the stack is for {stack.region}, but its AWS provider works in {region}"
        yield Finding.error("aws:region", message, "make the two the same", "region")


def zones_exist(stack: Stack, zone_ids: Mapping[str, str]) -> Iterator[Finding]:
    if not zone_ids:
        return
    fix = f"choose among {', '.join(control_plane_zones(zone_ids, zone_ids))}"
    if missing := [zone for zone in stack.zones if zone not in zone_ids]:
        yield Finding.error("cluster.zones", f"this account has no zone {', '.join(missing)}", fix, "cluster-zones")
    elif len(control_plane_zones(stack.zones, zone_ids)) < 2:
        message = f"EKS needs two zones that can host its control plane, and {', '.join(stack.zones)} do not give two"
        yield Finding.error("cluster.zones", message, fix, "two-zones")


def own_subnets(stack: Stack, vpc_and_zone: Mapping[str, tuple[str, str]]) -> Iterator[Finding]:
    path, network = "cluster.network.subnets", stack.cluster.network
    for subnet, (vpc, _) in vpc_and_zone.items():
        if vpc != network.id:
            message = f"{subnet} is in {vpc}, not in {network.id}"
            yield Finding.error(path, message, "list subnets of that VPC only", "own-network")
    zones = sorted({zone for _, zone in vpc_and_zone.values()})
    if stack.cluster.zones and zones != stack.zones:
        message = f"the subnets are in {', '.join(zones)}, but cluster.zones has {', '.join(stack.zones)}"
        yield Finding.error(path, message, "make them agree, or remove cluster.zones", "own-network")
