"""EKS add-ons."""

from collections.abc import Sequence

import pulumi
import pulumi_aws as aws

from kubetide.aws.observe import LiveAws
from kubetide.derive.asg_tags import owner_tags
from kubetide.spec import Stack


def declare_addon(
    name: str,
    addon: str,
    stack: Stack,
    cluster_name: pulumi.Input[str],
    live: LiveAws,
    parent: pulumi.Resource,
    after: Sequence[pulumi.Resource] = (),
) -> aws.eks.Addon:
    return aws.eks.Addon(
        f"{name}-{addon}",
        cluster_name=cluster_name,
        addon_name=addon,
        addon_version=live.addon_version(addon, stack.cluster.version),
        resolve_conflicts_on_create="OVERWRITE",
        # An update keeps what someone has tuned in the cluster.
        resolve_conflicts_on_update="PRESERVE",
        tags=owner_tags(stack),
        opts=pulumi.ResourceOptions(parent=parent, depends_on=list(after)),
    )
