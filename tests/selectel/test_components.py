import pytest
import yaml

from tests.support import SELECTEL, Declared, stack


@pytest.fixture(scope="module")
def declared():
    groups = {
        "general": {"perZone": True, "options": {"scaleDownUnneededTime": "5m"}},
        "gpu": {"flavor": "3021", "cpu": 4, "memory": "16Gi", "gpus": 1, "diskType": "local", "min": 0, "max": 2},
    }
    sections = {
        "cluster": {"zones": ["ru-6a", "ru-6b"], "cni": "cilium"},
        "autoscaler": {"scaleDownUnneededTime": "30m"},
    }
    return Declared.by(stack(SELECTEL | {"selectel:region": "ru-6"}, nodeGroups=groups, **sections))


def test_the_cluster_waits_for_a_routed_subnet_without_dhcp(declared):
    assert declared.inputs("Subnet")["enableDhcp"] is False
    assert declared.waits_for(declared.one("MksCluster"), declared.one("RouterInterface"))


def test_ru_6_gets_its_own_cluster_type_and_disks(declared):
    assert declared.inputs("MksCluster")["clusterType"] == "HIGH_AVAILABILITY_MULTI_AZ"
    twins = [each["inputs"] for each in declared.all("MksNodeGroup", "general")]
    assert [twin["volumeType"] for twin in twins] == ["universal2.ru-6a", "universal2.ru-6b"]
    assert twins[0]["labels"] == twins[1]["labels"]


def test_a_flavour_is_sent_without_the_shape_that_describes_it(declared):
    group = declared.inputs("MksNodeGroup", "gpu")
    assert (group["flavorId"], group["installNvidiaDevicePlugin"], group["localVolume"]) == ("3021", True, True)
    assert not group.keys() & {"cpus", "ramMb", "volumeGb", "volumeType"}


def test_no_autoscaler_is_deployed_and_each_group_has_all_seven_options(declared):
    assert not declared.all("Deployment") + declared.all("DaemonSet")
    table = yaml.safe_load(declared.inputs("ConfigMap")["data"]["config.yaml"])
    assert [len(options) for options in table.values()] == [7, 7, 7]
    assert sorted(options["scaleDownUnneededTime"] for options in table.values()) == ["30m", "5m", "5m"]


def test_the_users_own_network_is_used_and_none_is_made():
    declared = Declared.by(stack(SELECTEL, cluster={"network": {"id": "net-1", "subnets": ["sub-1"]}}))
    assert not declared.all("Network") + declared.all("Router")
    assert declared.inputs("MksCluster")["subnetId"] == "sub-1"
