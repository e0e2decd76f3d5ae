"""Puts into the stand-in project what a stack takes to be there already."""

from ipaddress import IPv4Network

from kubetide.spec.quantity import MIB, to_bytes, to_millicores
from kubetide.spec.stack import Stack
from kubetide_sandbox.plugins.protocol import Props
from kubetide_sandbox.selectel import neutron
from kubetide_sandbox.selectel.project import Project
from kubetide_sandbox.store import State, Store

_OWN_RANGE = IPv4Network("172.16.0.0/12")


def seed(store: Store, stack: Stack) -> None:
    """Each flavour with the shape that the stack states, and its own network with a way out. Can be repeated."""
    for group in stack.node_groups.values():
        if group.flavor and group.cpu and group.memory:
            cpus, ram_mb = to_millicores(group.cpu) // 1000, to_bytes(group.memory) // MIB
            Project(store).register_flavor(group.flavor, cpus=cpus, ram_mb=ram_mb, gpus=group.gpus)
    if network := stack.cluster.network.id:
        with store.transaction() as state:
            _seed_network(state, network, stack)


def _seed_network(state: State, network: str, stack: Stack) -> None:
    def put(kind: str, id_: str, record: Props) -> None:
        if id_ not in neutron.table(state, kind):
            place = {"region": stack.region, "tenantId": stack.project_id}
            neutron.put(state, kind, record | place | {"id": id_, "_seeded": True})

    router = f"router-of-{network}"
    put("network", network, {"name": "own", "external": False})
    put("router", router, {"externalNetworkId": neutron.external_network(stack.region)["id"]})
    taken = {subnet["cidr"] for subnet in neutron.table(state, "subnet").values()}
    free = (block for block in map(str, _OWN_RANGE.subnets(new_prefix=22)) if block not in taken)
    for subnet, block in zip(stack.cluster.network.subnets, free, strict=False):
        put("subnet", subnet, {"networkId": network, "cidr": block, "ipVersion": 4, "enableDhcp": False})
        put("routerInterface", f"interface-of-{subnet}", {"routerId": router, "subnetId": subnet})
