"""Puts into the stand-in account what a stack takes to be there already."""

from ipaddress import IPv4Network
from itertools import cycle

from kubetide.spec.stack import Stack
from kubetide_sandbox.aws import catalog
from kubetide_sandbox.aws.cloud import Cloud
from kubetide_sandbox.aws.kind import Call
from kubetide_sandbox.plugins.protocol import Props
from kubetide_sandbox.store import Store

_OWN_RANGE = "10.0.0.0/16"


def seed(store: Store, stack: Stack) -> None:
    """The zones that the stack names, and its own VPC, with private subnets that have a way out. Can be repeated."""
    with store.transaction() as state:
        cloud = Cloud(state)
        for zone in stack.cluster.zones:
            if zone.startswith(stack.region):
                _put(cloud, "zone", zone, {"region": stack.region})
        if vpc := stack.cluster.network.id:
            _seed_network(Call(cloud, stack.region), vpc, stack)


def publish_ami(store: Store, release: str) -> None:
    """From now on EKS recommends the release of that date, such as 20270115."""
    with store.transaction() as state:
        _put(Cloud(state), "AMI release", release, {})


def _seed_network(call: Call, vpc: str, stack: Stack) -> None:
    cloud = call.cloud
    _put(cloud, "VPC", vpc, {"cidrBlock": _OWN_RANGE, "enableDnsSupport": True, "enableDnsHostnames": True})
    taken = {subnet["cidrBlock"] for subnet in cloud.where("subnet", vpcId=vpc)}
    free = (block for block in map(str, IPv4Network(_OWN_RANGE).subnets(new_prefix=22)) if block not in taken)
    zone_ids = catalog.zones(cloud, call.region)
    zones = [zone for zone in stack.zones if zone in zone_ids] or list(zone_ids)
    for subnet, zone, block in zip(stack.cluster.network.subnets, cycle(zones), free, strict=False):
        place = {"vpcId": vpc, "cidrBlock": block, "availabilityZone": zone, "availabilityZoneId": zone_ids[zone]}
        facts = {"arn": call.arn("ec2", f"subnet/{subnet}"), "region": call.region, "mapPublicIpOnLaunch": False}
        _put(cloud, "subnet", subnet, place | facts | {"_routed": True})


def _put(cloud: Cloud, table: str, id_: str, record: Props) -> None:
    if id_ not in cloud[table]:
        cloud.put(table, id_, record | {"id": id_, "_seeded": True})
