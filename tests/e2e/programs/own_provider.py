"""A program of a user's own: the component's name is fixed, and on AWS the provider is explicit and assumes a role.

With `plainMax` it also has a node group as it is commonly written, which relies on `ignore_changes` alone.
"""

import json

import pulumi
import pulumi_aws as aws

from kubetide import AutoscaledCluster, stack_from_config

stack, config = stack_from_config(), pulumi.Config("program")
providers = []
if stack.cluster.cloud == "aws":
    providers = [aws.Provider("deployer", region=stack.region, assume_roles=[{"role_arn": config.require("role")}])]
cluster = AutoscaledCluster("shop", stack, pulumi.ResourceOptions(providers=providers))
for name, value in cluster.outputs.items():
    pulumi.export(name, value)

if plain_max := config.get_int("plainMax"):
    own = pulumi.ResourceOptions(provider=providers[0])
    trust = {"Effect": "Allow", "Principal": {"Service": "ec2.amazonaws.com"}, "Action": "sts:AssumeRole"}
    role = aws.iam.Role("plain", assume_role_policy=json.dumps({"Statement": [trust]}), opts=own)
    attached = [
        aws.iam.RolePolicyAttachment(policy, role=role.name, policy_arn=f"arn:aws:iam::aws:policy/{policy}", opts=own)
        for policy in ("AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryPullOnly", "AmazonEKS_CNI_Policy")
    ]
    after = [*attached, *cluster.cloud.ready]
    plain = aws.eks.NodeGroup(
        "plain",
        cluster_name=cluster.cloud.cluster.name,
        node_role_arn=role.arn,
        subnet_ids=cluster.cloud.subnets.in_zones(stack.zones),
        scaling_config={"min_size": 1, "desired_size": 2, "max_size": plain_max},
        opts=own.merge(pulumi.ResourceOptions(depends_on=after, ignore_changes=["scalingConfig.desiredSize"])),
    )
    pulumi.export("plain", plain.resources[0].autoscaling_groups[0].name)
