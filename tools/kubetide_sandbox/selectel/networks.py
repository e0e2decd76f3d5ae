"""What MKS asks of a cluster's network, read from the OpenStack stand-in's part of the state."""

from ipaddress import ip_network

from kubetide_sandbox.selectel.protocol import Call, require

RESERVED = ["10.10.0.0/16", "10.96.0.0/12", "10.250.0.0/16", "10.251.0.0/24"]


def require_usable(call: Call, network_id: str, subnet_id: str) -> None:
    openstack = call.state.get("openstack", {})
    require(network_id in openstack.get("network", {}), f"network_id value is invalid: no network {network_id!r}")
    require(subnet_id in openstack.get("subnet", {}), f"subnet_id value is invalid: no subnet {subnet_id!r}")
    subnet = openstack["subnet"][subnet_id]
    require(subnet.get("networkId") == network_id, "subnet_id value is invalid: it belongs to another network")
    require((subnet.get("region") or call.pool) == call.pool, "subnet_id value is invalid: it is in another pool")
    require((subnet.get("tenantId") or call.project_id) == call.project_id, "the subnet is another project's")
    require(subnet.get("enableDhcp") is False, "DHCP clusters are not allowed by current policy", 403)
    for reserved in RESERVED:
        overlaps = ip_network(subnet["cidr"], strict=False).overlaps(ip_network(reserved))
        require(not overlaps, f"subnet {subnet['cidr']} overlaps the reserved range {reserved}")
    routers = [
        openstack.get("router", {}).get(interface.get("routerId"), {})
        for interface in openstack.get("routerInterface", {}).values()
        if interface.get("subnetId") == subnet_id
    ]
    require(
        any(router.get("externalNetworkId") for router in routers), "the subnet has no router to the external network"
    )
