"""A whole stack as one component. This is the only place that chooses a cloud."""

from typing import TYPE_CHECKING, Any

import pulumi

from kubetide.checks import check
from kubetide.component import Component, report
from kubetide.kubernetes.charts import PodScalingCharts
from kubetide.kubernetes.headroom import Headroom
from kubetide.kubernetes.workloads import Workloads
from kubetide.spec import Stack

if TYPE_CHECKING:
    from kubetide.aws.platform import AwsPlatform
    from kubetide.selectel.platform import SelectelPlatform


def _declare_platform(name: str, stack: Stack, parent: Component) -> "AwsPlatform | SelectelPlatform":
    # Imported here, so that a program loads only the SDK of the cloud that it uses.
    if stack.cluster.cloud == "aws":
        from kubetide.aws import platform as aws

        return aws.declare_platform(name, stack, parent)
    from kubetide.selectel import platform as selectel

    return selectel.declare_platform(name, stack, parent)


class AutoscaledCluster(Component):
    """The network, the cluster, its node groups and their autoscaler, the headroom and the workloads.

    `provider` is a Kubernetes provider for the cluster, for resources of your own. `outputs` is what a stack exports.
    """

    def __init__(self, name: str, stack: Stack, opts: pulumi.ResourceOptions | None = None) -> None:
        report(check(stack))
        super().__init__("kubetide:index:AutoscaledCluster", name, None, opts)

        platform = _declare_platform(name, stack, self)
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
