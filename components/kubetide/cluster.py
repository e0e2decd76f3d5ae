"""A whole stack as one component. This is the only place that chooses a cloud."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import pulumi

from kubetide.aws.refs import Subnets
from kubetide.checks import arguments, check
from kubetide.component import Component, report
from kubetide.kubernetes.charts import PodScalingCharts
from kubetide.kubernetes.headroom import Headroom
from kubetide.kubernetes.workloads import Workloads
from kubetide.selectel.refs import MksSubnet
from kubetide.spec import Stack

if TYPE_CHECKING:
    from kubetide.aws.platform import AwsPlatform
    from kubetide.selectel.platform import SelectelPlatform


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The SDKs load as they are used, and Python would search their thousands of classes again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class AutoscaledCluster(Component):
    """The network, the cluster, its node groups and their autoscaler, the headroom and the workloads.

    `network` and `kms_key_arn` take the place of the stack's `cluster.network` and `cluster.kmsKey`, for those that
    the same program creates. `kubeconfig` is your own way into an existing cluster.

    `provider` is a Kubernetes provider for the cluster, for resources of your own. `outputs` is what a stack exports.
    """

    @_without_garbage_collection()
    def __init__(
        self,
        name: str,
        stack: Stack,
        opts: pulumi.ResourceOptions | None = None,
        *,
        network: Subnets | MksSubnet | None = None,
        kms_key_arn: pulumi.Input[str] | None = None,
        kubeconfig: pulumi.Input[str] | None = None,
    ) -> None:
        subnets = network if isinstance(network, Subnets) else None
        mks_subnet = network if isinstance(network, MksSubnet) else None
        if network is not None:
            report(arguments.network(stack, "aws" if subnets else "selectel" if mks_subnet else None))
        if subnets:
            report(arguments.subnet_zones(stack, list(subnets.by_zone)))
            stack = stack.in_zones(stack.cluster.zones or subnets.by_zone)
            subnets = subnets.only_in(stack.zones)
        if kms_key_arn is not None:
            report(arguments.kms_key(stack))
        if kubeconfig is not None:
            report(arguments.kubeconfig(stack))
        report(check(stack))
        super().__init__("kubetide:index:AutoscaledCluster", name, None, opts)

        own_way_in = None if kubeconfig is None else pulumi.Output.secret(kubeconfig)
        platform: AwsPlatform | SelectelPlatform
        # Imported here, so that a program loads only the SDK of the cloud that it uses.
        if stack.cluster.cloud == "aws":
            from kubetide.aws import platform as aws

            platform = aws.declare_platform(name, stack, self, subnets, kms_key_arn, own_way_in)
        else:
            from kubetide.selectel import platform as selectel

            platform = selectel.declare_platform(name, stack, self, mks_subnet, own_way_in)
        self.kubeconfig = platform.kubeconfig
        self.provider = platform.provider
        self.cloud = platform

        in_cluster = self.child(providers=[self.provider], depends_on=platform.ready)
        charts = PodScalingCharts(name, stack, in_cluster, keda_identity=platform.keda_identity, after=platform.ready)
        if stack.headroom:
            Headroom(name, stack, in_cluster, releases=charts.releases)
        if stack.workloads or stack.jobs or stack.quotas:
            Workloads(name, stack, in_cluster, releases=charts.releases)

        self.outputs: dict[str, Any] = {"kubeconfig": self.kubeconfig, **platform.outputs}
        self.register_outputs(self.outputs)
