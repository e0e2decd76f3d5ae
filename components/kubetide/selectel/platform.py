"""Everything of a stack that is particular to Selectel, in a working order."""

from dataclasses import dataclass
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from kubetide.checks import selectel_live
from kubetide.checks.waivers import unwaived
from kubetide.component import Component, report
from kubetide.kubernetes.group_options import SelectelGroupOptions
from kubetide.kubernetes.objects import cluster_provider
from kubetide.selectel.cluster import MksCluster, MksRef
from kubetide.selectel.network import SelectelNetwork
from kubetide.selectel.node_group import SelectelNodeGroup, owner
from kubetide.selectel.observe import observe
from kubetide.spec import Stack


@dataclass(frozen=True)
class SelectelPlatform:
    cluster: MksRef
    kubeconfig: pulumi.Output[str]
    provider: k8s.Provider
    outputs: dict[str, Any]


def declare_platform(name: str, stack: Stack, parent: Component) -> SelectelPlatform:
    report(unwaived(stack, selectel_live.findings(stack, observe(stack, owner()))))

    network = SelectelNetwork(name, stack, parent.child())
    cluster = MksCluster(name, stack, network.network_id, network.subnet_id, network.ready, parent.child())
    groups = [
        SelectelNodeGroup(f"{name}-{group}", stack, group, cluster.ref, parent.child())
        for group in sorted(stack.node_groups)
    ]
    group_ids = {key: id_ for group in groups for key, id_ in group.ids.items()}

    # Every object depends on its provider, so all of them come after the nodes, and go before.
    provider = cluster_provider(name, cluster.kubeconfig, cluster.ref.id, parent.child(depends_on=groups))
    # MKS brings the autoscaler, and may bring its ConfigMap too: that one object is taken over if it is there.
    taker = cluster_provider(f"{name}-options", cluster.kubeconfig, cluster.ref.id, parent.child(), take_over=True)
    SelectelGroupOptions(name, stack, group_ids, parent.child(providers=[taker]))

    outputs = {
        "clusterName": stack.cluster.name,
        "clusterId": cluster.ref.id,
        "networkId": network.network_id,
        "nodeGroups": group_ids,
    }
    return SelectelPlatform(cluster.ref, cluster.kubeconfig, provider, outputs)
