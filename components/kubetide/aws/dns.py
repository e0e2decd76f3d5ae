"""CoreDNS."""

from collections.abc import Sequence

import pulumi

from kubetide.aws.addons import declare_addon
from kubetide.aws.observe import LiveAws
from kubetide.aws.refs import EksRef
from kubetide.component import Component
from kubetide.spec import Stack


class EksDns(Component):
    """The coredns add-on. It is apart from the cluster because it becomes healthy only once `nodes` are there."""

    def __init__(
        self,
        name: str,
        stack: Stack,
        cluster: EksRef,
        nodes: Sequence[pulumi.Resource],
        opts: pulumi.ResourceOptions | None = None,
        *,
        live: LiveAws | None = None,
    ) -> None:
        super().__init__("kubetide:aws:Dns", name, None, opts)
        live = live or LiveAws(stack.region, self)
        self.addon = declare_addon(name, "coredns", stack, cluster.name, live, self, nodes)
        self.register_outputs({})
