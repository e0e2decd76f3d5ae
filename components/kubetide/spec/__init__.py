"""What the user may write."""

from kubetide.spec.autoscaler import AutoscalerSpec, ExistingGroupSpec
from kubetide.spec.cluster import ClusterSpec, EndpointSpec, NetworkSpec
from kubetide.spec.findings import Finding, StackError
from kubetide.spec.node_groups import GroupOptions, NodeGroupSpec
from kubetide.spec.stack import Stack
from kubetide.spec.stack_file import load_stack
from kubetide.spec.workloads import HeadroomSpec, LimitsSpec, ScaleSpec, SecretKey, WorkloadSpec

__all__ = [
    "AutoscalerSpec",
    "ClusterSpec",
    "EndpointSpec",
    "ExistingGroupSpec",
    "Finding",
    "GroupOptions",
    "HeadroomSpec",
    "LimitsSpec",
    "NetworkSpec",
    "NodeGroupSpec",
    "ScaleSpec",
    "SecretKey",
    "Stack",
    "StackError",
    "WorkloadSpec",
    "load_stack",
]
