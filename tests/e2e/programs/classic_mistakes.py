"""A cluster as it is pieced together from blog posts. It has never heard of kubetide."""

import json

import pulumi
import pulumi_aws as aws
import pulumi_kubernetes as k8s


def role(name, service):
    statement = {"Effect": "Allow", "Principal": {"Service": service}, "Action": "sts:AssumeRole"}
    return aws.iam.Role(name, assume_role_policy=json.dumps({"Version": "2012-10-17", "Statement": [statement]}))


vpc = aws.ec2.Vpc("vpc", cidr_block="10.0.0.0/16")
subnets = [
    aws.ec2.Subnet(zone, vpc_id=vpc.id, cidr_block=f"10.0.{number}.0/24", availability_zone=f"eu-central-1{zone}").id
    for number, zone in enumerate("ab")
]
cluster_role, node_role = role("cluster", "eks.amazonaws.com"), role("nodes", "ec2.amazonaws.com")
cluster = aws.eks.Cluster(
    "blog", name="blog", version="1.35", role_arn=cluster_role.arn, vpc_config={"subnet_ids": subnets}
)
aws.eks.NodeGroup(
    "workers",
    cluster_name=cluster.name,
    node_role_arn=node_role.arn,
    subnet_ids=subnets,
    scaling_config={"min_size": 3, "max_size": 3, "desired_size": 3},
)
everything = {"Effect": "Allow", "Action": ["autoscaling:*"], "Resource": "*"}
aws.iam.RolePolicy(
    "resize", role=node_role.name, policy=json.dumps({"Version": "2012-10-17", "Statement": [everything]})
)

inside = pulumi.ResourceOptions(provider=k8s.Provider("blog", kubeconfig=cluster.endpoint))


def deployment(name, container, **pod):
    container |= {"name": name, "resources": {"requests": {"cpu": "100m", "memory": "300Mi"}}}
    template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container], **pod}}
    spec = {"selector": {"match_labels": {"app": name}}, "template": template}
    k8s.apps.v1.Deployment(name, metadata={"namespace": "kube-system"}, spec=spec, opts=inside)


# Neither name is known at preview: the policies must follow the references.
account = k8s.core.v1.ServiceAccount("autoscaler-account", metadata={"namespace": "kube-system"}, opts=inside)
low = k8s.scheduling.v1.PriorityClass("low", value=-20, opts=inside)
discovery = cluster.arn.apply(
    lambda arn: f"--node-group-auto-discovery=asg:tag=k8s.io/cluster-autoscaler/{arn.split('/')[1]}"
)
deployment(
    "autoscaler",
    {
        "image": "registry.k8s.io/autoscaling/cluster-autoscaler:v1.29.5",
        "command": ["./cluster-autoscaler", "--cloud-provider=aws", discovery],
    },
    service_account_name=account.metadata.name,
)
deployment("spare", {"image": "registry.k8s.io/pause:3.9"}, priority_class_name=low.metadata.name)
