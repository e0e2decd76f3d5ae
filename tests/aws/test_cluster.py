import json

import pulumi
import pulumi_aws as aws
import pytest

import kubetide
from kubetide_sandbox.render import render_program
from tests.support import Declared, stack

ADMIN = "arn:aws:iam::123456789012:role/platform"


@pytest.fixture(scope="module")
def plain():
    return Declared.by(stack(cluster={"admins": [ADMIN], "protect": True}))


def test_nodes_sit_in_private_subnets_behind_a_nat_gateway_in_each_zone(plain):
    assert len(plain.all("NatGateway")) == len(plain.all("Subnet", "private")) == 3
    assert all("kubernetes.io/role/internal-elb" in each["inputs"]["tags"] for each in plain.all("Subnet", "private"))
    assert all("kubernetes.io/role/elb" in each["inputs"]["tags"] for each in plain.all("Subnet", "public"))
    assert all(plain.waits_for(plain.one("NodeGroup"), route) for route in plain.all("Route", "private"))


def test_one_nat_gateway_can_serve_every_zone():
    declared = Declared.by(stack(cluster={"network": {"nat": "single"}}))
    assert len(declared.all("NatGateway")) == 1
    assert len(declared.all("Route", "private")) == 3


def test_the_users_own_network_is_used_and_none_is_made():
    own = {"id": "vpc-0abc", "subnets": ["subnet-0a", "subnet-0b"]}
    declared = Declared.by(stack(cluster={"network": own}, nodeGroups={"general": {"perZone": True}}))
    assert not declared.all("Vpc") + declared.all("Subnet")
    assert [each["inputs"]["subnetIds"] for each in declared.all("NodeGroup")] == [["subnet-0a"], ["subnet-0b"]]


def test_the_cni_comes_before_nodes_and_dns_after(plain):
    assert plain.waits_for(plain.one("NodeGroup"), plain.one("Addon", "vpc-cni"))
    assert plain.waits_for(plain.one("Addon", "coredns"), plain.one("NodeGroup"))


def test_the_creator_and_the_listed_admins_administer_it(plain):
    admitted = [each["inputs"]["principalArn"] for each in plain.all("AccessPolicyAssociation")]
    assert sorted(admitted) == sorted([ADMIN, plain.inputs("Cluster")["tags"]["kubetide/creator"]])


def test_a_creator_who_is_also_listed_gets_one_entry(plain):
    creator = plain.inputs("Cluster")["tags"]["kubetide/creator"]
    assert len(Declared.by(stack(cluster={"admins": [creator]})).all("AccessEntry")) == 1


def test_protect_guards_the_cluster(plain):
    assert plain.one("Cluster")["options"]["protect"]


def test_the_endpoint_can_be_limited_or_private():
    limited = Declared.by(stack(cluster={"endpoint": {"allowedCidrs": ["203.0.113.0/24"]}})).inputs("Cluster")
    assert limited["vpcConfig"]["publicAccessCidrs"] == ["203.0.113.0/24"]
    assert limited["vpcConfig"]["endpointPrivateAccess"]
    private = Declared.by(stack(cluster={"endpoint": {"public": False, "allowedCidrs": ["10.8.0.0/16"]}}))
    assert private.inputs("Cluster")["vpcConfig"]["endpointPublicAccess"] is False
    assert private.inputs("SecurityGroupIngressRule")["cidrIpv4"] == "10.8.0.0/16"


@pytest.mark.parametrize("explicit", [False, True])
def test_the_kubeconfig_has_no_token_and_signs_in_as_the_provider_does(explicit):
    def program():
        settings = {"region": "eu-central-1", "profile": "prod", "assume_roles": [{"role_arn": ADMIN}]}
        opts = pulumi.ResourceOptions(provider=aws.Provider("other", **settings)) if explicit else None
        kubetide.AutoscaledCluster("shop", stack(), opts)

    default = {"aws:profile": "prod", "aws:assumeRoles": json.dumps([{"roleArn": ADMIN}])}
    declared = Declared(render_program(program, {"aws:region": "eu-central-1"} | ({} if explicit else default)))
    (user,) = json.loads(declared.inputs("kubernetes")["kubeconfig"])["users"]
    assert list(user["user"]) == ["exec"]
    assert user["user"]["exec"]["args"][-4:] == ["--role-arn", ADMIN, "--profile", "prod"]


def test_a_provider_in_another_region_is_refused():
    with pytest.raises(kubetide.StackError, match="provider works in us-west-2"):
        render_program(lambda: kubetide.AutoscaledCluster("shop", stack()), {"aws:region": "us-west-2"})


def test_the_program_runs_the_checks_before_it_declares_anything():
    with pytest.raises(kubetide.StackError, match="group-bounds"):
        Declared.by(stack(nodeGroups={"general": {"min": 11}}))


def test_the_components_work_without_autoscaled_cluster():
    spec = stack()

    def program():
        subnets = kubetide.AwsNetwork("net", spec).subnets
        cluster = kubetide.EksCluster("eks", spec, subnets).ref
        kubetide.AwsNodeGroup("nodes", spec, "general", cluster, subnets)
        policy = {
            "Version": "2012-10-17",
            "Statement": [{"Effect": "Allow", "Action": "eks:DescribeCluster", "Resource": cluster.arn}],
        }
        kubetide.ServiceAccountRole("uploader", spec, cluster, "shop", "uploader", policy)
        kubetide.ClusterAutoscaler("autoscaler", spec, kubetide.AutoscalerRole("role", spec, cluster).identity)

    declared = Declared(render_program(program, {"aws:region": "eu-central-1"}))
    assert "system:serviceaccount:shop:uploader" in declared.inputs("Role", "uploader")["assumeRolePolicy"]
    assert declared.document("RolePolicy", "uploader", "policy")["Statement"][0]["Resource"].endswith(":cluster/shop")
    assert declared.pod("cluster-autoscaler")["spec"]["serviceAccountName"] == "cluster-autoscaler"
