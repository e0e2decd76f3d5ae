"""One entry of `nodeGroups`, on Selectel."""

import pulumi
from pulumi import dynamic

from kubetide.component import Component, refuse_errors
from kubetide.derive import mks
from kubetide.derive.groups import scaling_groups
from kubetide.derive.names import digest
from kubetide.selectel.cluster import MksRef
from kubetide.selectel.group_provider import NodeGroupProvider, ReceiptProvider
from kubetide.spec import Stack


class _NodeGroup(dynamic.Resource, module="selectel", name="MksNodeGroup"):
    pass


class _Receipt(dynamic.Resource, module="selectel", name="MksReceipt"):
    pass


def owner() -> str:
    """Tells this Pulumi stack's groups from another's in the same cluster."""
    return digest(pulumi.get_project(), pulumi.get_stack())


class SelectelNodeGroup(Component):
    """The stack's node group `group`. `ids` maps `group`, or `group@zone` for twins, to MKS's id for it."""

    def __init__(
        self, name: str, stack: Stack, group: str, cluster: MksRef, opts: pulumi.ResourceOptions | None = None
    ) -> None:
        refuse_errors(stack, f"nodeGroups.{group}", "selectel:region", "selectel:projectId")
        super().__init__("kubetide:selectel:NodeGroup", name, None, opts)
        self.ids: dict[str, pulumi.Output[str]] = {}
        for scaling in scaling_groups(stack, group):
            child_name = name + scaling.name.removeprefix(group)
            inputs = mks.group_inputs(stack, scaling, owner()) | {"clusterId": cluster.id}
            made = _NodeGroup(NodeGroupProvider(), child_name, inputs, self.child(depends_on=list(cluster.ready)))
            receipt = mks.place(stack) | {"clusterId": cluster.id, "groupId": made.id}
            _Receipt(ReceiptProvider(), child_name, receipt, self.child())
            self.ids[scaling.name] = made.id
        self.register_outputs({"ids": self.ids})
