import base64
import email

import pytest
import yaml

from tests.support import GROUP, Declared, stack

TEMPLATE = "k8s.io/cluster-autoscaler/node-template"
DESCRIBED = GROUP | {
    "labels": {"tier": "batch"},
    "taints": ["dedicated:NoSchedule", "team=data:NoExecute"],
    "zones": ["eu-central-1b"],
    "diskSize": "100Gi",
    "spot": True,
    "options": {"scaleDownUnneededTime": "2m", "ignoreDaemonSetsUtilization": True},
}


@pytest.fixture(scope="module")
def declared():
    groups = {
        "eks": DESCRIBED,
        "own": DESCRIBED | {"kind": "asg", "instanceTypes": ["m6g.large", "m7g.large"]},
        "gpu": GROUP | {"instanceTypes": ["g5.xlarge"]},
    }
    return Declared.by(stack(nodeGroups=groups))


def tags_on_the_asg(declared, group):
    if group == "own":
        return {tag["key"]: tag["value"] for tag in declared.inputs("Group")["tags"]}
    return {tag["inputs"]["tag"]["key"]: tag["inputs"]["tag"]["value"] for tag in declared.all("Tag", f"shop-{group}/")}


@pytest.mark.parametrize("group", ["eks", "own"])
def test_the_asg_itself_describes_an_empty_group(declared, group):
    expected = {
        "k8s.io/cluster-autoscaler/enabled": "true",
        "k8s.io/cluster-autoscaler/shop": "owned",
        f"{TEMPLATE}/label/kubetide/group": group,
        f"{TEMPLATE}/label/tier": "batch",
        f"{TEMPLATE}/label/topology.kubernetes.io/zone": "eu-central-1b",
        f"{TEMPLATE}/taint/dedicated": ":NoSchedule",
        f"{TEMPLATE}/taint/team": "data:NoExecute",
        f"{TEMPLATE}/resources/ephemeral-storage": "89Gi",
        f"{TEMPLATE}/autoscaling-options/scaledownunneededtime": "2m",
        f"{TEMPLATE}/autoscaling-options/ignoredaemonsetsutilization": "true",
    }
    assert expected.items() <= tags_on_the_asg(declared, group).items()


def test_a_self_managed_node_registers_with_what_its_tags_promise(declared):
    message = email.message_from_bytes(base64.b64decode(declared.inputs("LaunchTemplate", "own")["userData"]))
    (part,) = [part for part in message.walk() if part.get_content_type() == "application/node.eks.aws"]
    spec = yaml.safe_load(part.get_payload())["spec"]
    assert spec["kubelet"]["flags"] == [
        "--node-labels=kubetide/group=own,kubetide/self-managed=true,tier=batch",
        "--register-with-taints=dedicated:NoSchedule,team=data:NoExecute",
    ]
    assert set(spec["cluster"]) == {"name", "apiServerEndpoint", "certificateAuthority", "cidr"}
    assert declared.waits_for(declared.one("Group"), declared.one("AccessEntry", "own"))


def test_the_autoscaler_owns_the_desired_size(declared):
    assert "desiredCapacity" in declared.one("Group")["options"]["ignoreChanges"]
    assert all("scalingConfig.desiredSize" in each["options"]["ignoreChanges"] for each in declared.all("NodeGroup"))


def test_spot_is_bought_for_both_kinds(declared):
    assert declared.inputs("NodeGroup", "shop-eks")["capacityType"] == "SPOT"
    policy = declared.inputs("Group")["mixedInstancesPolicy"]
    assert policy["instancesDistribution"]["onDemandPercentageAboveBaseCapacity"] == 0


def test_every_node_has_an_encrypted_disk_and_imdsv2(declared):
    templates = [each["inputs"] for each in declared.all("LaunchTemplate")]
    assert len(templates) == 4
    assert {each["blockDeviceMappings"][0]["ebs"]["encrypted"] for each in templates} == {"true"}
    assert {each["metadataOptions"]["httpTokens"] for each in templates} == {"required"}


def test_a_gpu_group_gets_its_image_its_label_and_the_device_plugin(declared):
    group = declared.inputs("NodeGroup", "gpu")
    assert group["amiType"] == "AL2023_x86_64_NVIDIA"
    assert group["labels"]["k8s.amazonaws.com/accelerator"] == "nvidia-a10g"
    assert declared.pod("nvidia-device-plugin", "DaemonSet")["spec"]["tolerations"] == [{"operator": "Exists"}]


def test_the_longest_names_still_fit():
    groups = {
        "g" * 62 + last: GROUP | {"perZone": True, "kind": kind} for last, kind in [("a", "asg"), ("b", "managed")]
    }
    declared = Declared.by(stack(cluster={"name": "c" * 100}, nodeGroups=groups))
    assert max(len(each["inputs"]["nodeGroupNamePrefix"]) for each in declared.all("NodeGroup")) + 26 == 63
    assert max(len(each["inputs"].get("namePrefix", "")) for each in declared.all("Role")) + 26 == 64
