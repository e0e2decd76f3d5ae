"""One entry of `nodeGroups`, on AWS."""

import pulumi

from kubetide.aws import preflight
from kubetide.aws.managed_group import declare_managed_groups
from kubetide.aws.node_setting import NodeSetting
from kubetide.aws.observe import LiveAws
from kubetide.aws.refs import EksRef, Subnets, confirm
from kubetide.aws.roles import declare_node_role
from kubetide.aws.self_managed_group import declare_self_managed_groups
from kubetide.component import Component, refuse_errors, report
from kubetide.derive.karpenter import static_part
from kubetide.derive.live import first_sizes, in_live_group_zones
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
        stack = static_part(stack.in_zones(subnets.by_zone))
        refuse_errors(stack, f"nodeGroups.{group}", "cluster.name", "cluster.tags")
        super().__init__("kubetide:aws:NodeGroup", name, None, opts)
        if live is None:
            confirm(cluster, stack, joins_by_name=stack.node_groups[group].kind == "asg")
            live = LiveAws(stack.region, self)
            stack = in_live_group_zones(stack, live.groups(stack.cluster.name))
            report(preflight.group_changes(stack, live, only=group))
        spec = stack.node_groups[group]
        # Each kind has its own role: EKS makes and removes the access entry of a managed group's role by itself.
        role, attached = declare_node_role(f"{name}-{spec.kind}", stack, group, spec.policies, self)
        ready = [*attached, *cluster.ready, *subnets.ready]
        sizes = first_sizes(stack, group, live.groups(stack.cluster.name))
        release = preflight.ami_release(stack, group, live)
        setting = NodeSetting(name, self, stack, group, cluster, subnets, role, ready, live, sizes, release)
        self.asg_names = (declare_managed_groups if spec.kind == "managed" else declare_self_managed_groups)(setting)
        self.role_arn = role.arn
        self.register_outputs({"asgNames": self.asg_names})
