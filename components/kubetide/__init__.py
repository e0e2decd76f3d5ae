"""Kubernetes clusters whose autoscaling works the first time, as Pulumi components."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kubetide.aws.addons import EksAddons
    from kubetide.aws.cluster import EksCluster
    from kubetide.aws.existing import ExistingEksCluster
    from kubetide.aws.karpenter import AwsKarpenter
    from kubetide.aws.network import AwsNetwork
    from kubetide.aws.node_group import AwsNodeGroup
    from kubetide.aws.refs import EksRef, Subnets
    from kubetide.aws.service_account_role import AutoscalerRole, ServiceAccountRole
    from kubetide.checks import check
    from kubetide.cluster import AutoscaledCluster
    from kubetide.config import stack_from_config
    from kubetide.kubernetes.charts import PodScalingCharts
    from kubetide.kubernetes.cluster_autoscaler import ClusterAutoscaler
    from kubetide.kubernetes.device_plugin import NvidiaDevicePlugin
    from kubetide.kubernetes.group_options import SelectelGroupOptions
    from kubetide.kubernetes.headroom import Headroom
    from kubetide.kubernetes.termination_handler import TerminationHandler
    from kubetide.kubernetes.workloads import Workloads
    from kubetide.selectel.cluster import MksCluster, MksRef
    from kubetide.selectel.karpenter import SelectelKarpenter
    from kubetide.selectel.network import SelectelNetwork
    from kubetide.selectel.node_group import SelectelNodeGroup
    from kubetide.spec import Finding, Stack, StackError, load_stack

# Loaded on first use: Pulumi and the cloud SDKs take seconds to import, and checking a stack needs none of them.
_MODULES = {
    "AutoscaledCluster": "cluster",
    "AutoscalerRole": "aws.service_account_role",
    "AwsKarpenter": "aws.karpenter",
    "AwsNetwork": "aws.network",
    "AwsNodeGroup": "aws.node_group",
    "ClusterAutoscaler": "kubernetes.cluster_autoscaler",
    "EksAddons": "aws.addons",
    "EksCluster": "aws.cluster",
    "EksRef": "aws.refs",
    "ExistingEksCluster": "aws.existing",
    "Finding": "spec",
    "Headroom": "kubernetes.headroom",
    "MksCluster": "selectel.cluster",
    "MksRef": "selectel.cluster",
    "NvidiaDevicePlugin": "kubernetes.device_plugin",
    "PodScalingCharts": "kubernetes.charts",
    "SelectelGroupOptions": "kubernetes.group_options",
    "SelectelKarpenter": "selectel.karpenter",
    "SelectelNetwork": "selectel.network",
    "SelectelNodeGroup": "selectel.node_group",
    "ServiceAccountRole": "aws.service_account_role",
    "Stack": "spec",
    "StackError": "spec",
    "Subnets": "aws.refs",
    "TerminationHandler": "kubernetes.termination_handler",
    "Workloads": "kubernetes.workloads",
    "check": "checks",
    "load_stack": "spec",
    "stack_from_config": "config",
}

__all__ = [
    "AutoscaledCluster",
    "AutoscalerRole",
    "AwsKarpenter",
    "AwsNetwork",
    "AwsNodeGroup",
    "ClusterAutoscaler",
    "EksAddons",
    "EksCluster",
    "EksRef",
    "ExistingEksCluster",
    "Finding",
    "Headroom",
    "MksCluster",
    "MksRef",
    "NvidiaDevicePlugin",
    "PodScalingCharts",
    "SelectelGroupOptions",
    "SelectelKarpenter",
    "SelectelNetwork",
    "SelectelNodeGroup",
    "ServiceAccountRole",
    "Stack",
    "StackError",
    "Subnets",
    "TerminationHandler",
    "Workloads",
    "check",
    "load_stack",
    "stack_from_config",
]


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'kubetide' has no attribute {name!r}")
    return getattr(import_module(f"kubetide.{_MODULES[name]}"), name)
