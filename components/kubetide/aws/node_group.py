"""One entry of `nodeGroups`, on AWS."""

import pulumi

from kubetide.aws.managed_group import declare_managed_groups
from kubetide.aws.node_setting import NodeSetting
from kubetide.aws.observe import LiveAws
from kubetide.aws.refs import EksRef, Subnets
from kubetide.aws.roles import aws_managed, declare_role
from kubetide.aws.self_managed_group import declare_self_managed_groups
from kubetide.component import Component, refuse_errors
from kubetide.derive import iam
from kubetide.derive.names import partition_of
from kubetide.spec import Stack


class AwsNodeGroup(Component):
    """The stack's node group `group`: its role, its launch template, and one ASG, or one in each zone.

    `asg_names` maps `group`, or `group@zone` for twins, to the name of the ASG.
    """

    def __init__(
        self,
        name: str,
        stack: Stack,
        group: str,
        cluster: EksRef,
        subnets: Subnets,
        opts: pulumi.ResourceOptions | None = None,
        *,
        live: LiveAws | None = None,
    ) -> None:
        stack = stack.in_zones(subnets.by_zone)
        refuse_errors(stack, f"nodeGroups.{group}", "cluster.name", "cluster.tags")
        super().__init__("kubetide:aws:NodeGroup", name, None, opts)
        kind = stack.node_groups[group].kind

        trust = iam.service_trust("ec2.amazonaws.com" + (".cn" if partition_of(stack.region) == "aws-cn" else ""))
        # Each kind has its own role: EKS makes and removes the access entry of a managed group's role by itself.
        role, attached = declare_role(
            f"{name}-{kind}", stack, group, trust, aws_managed(stack, *iam.NODE_POLICIES), self
        )
        ready = [*attached, *cluster.ready, *subnets.ready]
        setting = NodeSetting(
            name, self, stack, group, cluster, subnets, role, ready, live or LiveAws(stack.region, self)
        )
        self.asg_names = (declare_managed_groups if kind == "managed" else declare_self_managed_groups)(setting)
        self.role_arn = role.arn
        self.register_outputs({"asgNames": self.asg_names})
