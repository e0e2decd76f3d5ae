"""Everything of a stack that is particular to AWS, in a working order."""

from dataclasses import dataclass
from typing import Any

import pulumi
import pulumi_kubernetes as k8s

from kubetide.aws.cluster import EksCluster
from kubetide.aws.dns import EksDns
from kubetide.aws.network import AwsNetwork, in_live_zones
from kubetide.aws.node_group import AwsNodeGroup
from kubetide.aws.observe import LiveAws
from kubetide.aws.refs import EksRef, Subnets
from kubetide.aws.service_account_role import AutoscalerRole
from kubetide.checks import check
from kubetide.component import Component, report
from kubetide.derive.groups import instances_of, system_groups
from kubetide.kubernetes.cluster_autoscaler import ClusterAutoscaler
from kubetide.kubernetes.device_plugin import NvidiaDevicePlugin
from kubetide.kubernetes.objects import cluster_provider
from kubetide.spec import Stack
from kubetide.spec.findings import errors_in


@dataclass(frozen=True)
class AwsPlatform:
    cluster: EksRef
    subnets: Subnets
    kubeconfig: pulumi.Output[str]
    provider: k8s.Provider
    outputs: dict[str, Any]


def declare_platform(name: str, stack: Stack, parent: Component) -> AwsPlatform:
    live = LiveAws(stack.region, parent)
    stack = in_live_zones(stack, live)
    report(errors_in(check(stack)))

    network = AwsNetwork(name, stack, parent.child(), live=live)
    cluster = EksCluster(name, stack, network.subnets, parent.child(), live=live)
    groups = {
        group: AwsNodeGroup(f"{name}-{group}", stack, group, cluster.ref, network.subnets, parent.child(), live=live)
        for group in sorted(stack.node_groups)
    }
    steady = [groups[group] for group in system_groups(stack)]
    dns = EksDns(name, stack, cluster.ref, steady, parent.child(), live=live)
    role = AutoscalerRole(name, stack, cluster.ref, parent.child(), live=live)

    # Every object depends on its provider, so all of them come after access and nodes, and go before.
    needed = parent.child(depends_on=[*cluster.access, dns, *groups.values()])
    provider = cluster_provider(name, cluster.kubeconfig, cluster.ref.endpoint, needed)
    in_cluster = parent.child(providers=[provider])
    asg_names = {key: asg for group in groups.values() for key, asg in group.asg_names.items()}
    ClusterAutoscaler(name, stack, role.identity, asg_names, in_cluster)
    if any(instances_of(group)[0].gpus for group in stack.node_groups.values()):
        NvidiaDevicePlugin(name, stack, in_cluster)

    outputs = {
        "clusterName": cluster.ref.name,
        "endpoint": cluster.ref.endpoint,
        "networkId": network.vpc_id,
        "nodeGroups": asg_names,
        "oidcProviderArn": cluster.oidc_provider_arn,
        "autoscalerRoleArn": role.arn,
    }
    return AwsPlatform(cluster.ref, network.subnets, cluster.kubeconfig, provider, outputs)
