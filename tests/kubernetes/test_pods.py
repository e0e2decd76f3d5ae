import pytest

from tests.support import GROUP, WEB, Declared, stack


@pytest.fixture(scope="module")
def declared():
    workloads = {
        "train": WEB
        | {"gpus": 1, "group": "gpu", "namespace": "ml", "scale": {"min": 1, "max": 3, "profile": "thrifty"}},
        "fixed": WEB
        | {
            "replicas": 0,
            "port": 80,
            "command": ["sh", "-c", "echo $(date) $$"],
            "env": {"A": "$HOME", "B": {"secret": "s", "key": "k"}},
        },
        "theirs": WEB | {"image": None, "scale": {"max": 4}},
    }
    gpu = GROUP | {"instanceTypes": ["g5.xlarge"], "taints": ["nvidia.com/gpu=true:NoSchedule"]}
    return Declared.by(
        stack(nodeGroups={"gpu": gpu}, workloads=workloads, headroom={"spare": {"for": "train", "pods": 2}})
    )


def test_placeholders_take_the_shape_and_the_place_of_their_workload(declared):
    placeholder, workload = declared.pod("headroom-spare")["spec"], declared.pod("train")["spec"]
    assert placeholder["containers"][0]["resources"] == workload["containers"][0]["resources"]
    assert placeholder["nodeSelector"] == workload["nodeSelector"] == {"kubetide/group": "gpu"}
    assert placeholder["tolerations"] == workload["tolerations"]


def test_placeholders_give_way_at_once_and_preempt_nothing(declared):
    placeholder, priority = declared.pod("headroom-spare")["spec"], declared.inputs("PriorityClass")
    assert placeholder["priorityClassName"] == priority["metadata"]["name"]
    assert placeholder["terminationGracePeriodSeconds"] == 0
    assert (priority["value"], priority["preemptionPolicy"], priority["globalDefault"]) == (-10, "Never", False)


def test_only_a_workload_without_scale_states_its_replicas(declared):
    assert "replicas" not in declared.inputs("Deployment", "train")["spec"]
    assert declared.inputs("Deployment", "fixed")["spec"]["replicas"] == 0
    behavior = declared.inputs("HorizontalPodAutoscaler", "train")["spec"]["behavior"]
    assert behavior["scaleUp"]["stabilizationWindowSeconds"] == 120


def test_someone_elses_deployment_gets_only_a_scaler(declared):
    assert not declared.all("Deployment", "theirs")
    assert declared.inputs("HorizontalPodAutoscaler", "theirs")["spec"]["scaleTargetRef"]["name"] == "theirs"


def test_the_kubelet_expands_nothing_in_a_users_text(declared):
    (container,) = declared.pod("fixed")["spec"]["containers"]
    assert container["command"][2] == "echo $$(date) $$$$"
    assert container["env"] == [
        {"name": "A", "value": "$HOME"},
        {"name": "B", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}},
    ]


def test_a_workloads_namespace_is_shared_and_comes_first(declared):
    assert declared.waits_for(declared.one("Deployment", "train"), declared.one("NamespacePatch"))
