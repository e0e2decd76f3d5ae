"""`status` on clusters that kubetide did not create, played by objects that are served in pages."""

import time

import pytest
import yaml

from kubetide_cli.status.reading import read
from kubetide_cli.status.report import report_on
from kubetide_cli.status.text import as_text
from kubetide_sandbox.kube import KubeError

UUID = "2cc1f9d3-a8e2-4f11-9c3e-8b7a6d5e4f30"
NOW = "2026-01-02T15:04:05Z"


class Api:
    def __init__(self, denied=(), **served):
        self.served, self.denied = served, denied

    def request(self, method, path, params):
        assert method == "GET"
        name = path.rpartition("/")[2].replace("-", "_")
        if name in self.denied:
            raise KubeError(403, "forbidden")
        if "limit" not in params:
            if name not in self.served:
                raise KubeError(404, "not found")
            return self.served[name]
        items, start = self.served.get(name, []), int(params["continue"] or 0)
        if name == "events" and params["fieldSelector"] != "source=cluster-autoscaler":
            items = []
        end = start + int(params["limit"])
        return {"items": items[start:end], "metadata": {"continue": str(end)} if end < len(items) else {}}


def node(name, labels, **spec):
    size = {"cpu": "2", "memory": "8Gi", "pods": "29"}
    status = {"capacity": size, "allocatable": size, "conditions": [{"type": "Ready", "status": "True"}]}
    return {"metadata": {"name": name, "labels": labels}, "spec": spec, "status": status}


def pod(name, on=None, cpu="100m", image="app", **spec):
    owner = {"kind": "ReplicaSet", "name": name, "controller": True}
    metadata = {"name": name, "uid": name, "namespace": "shop", "ownerReferences": [owner], "labels": {"app": name}}
    container = {"name": "main", "image": image, "resources": {"requests": {"cpu": cpu}}}
    refused = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    conditions = [{"type": "Ready", "status": "True"} if on else refused]
    spec = {"containers": [container], **({"nodeName": on} if on else {}), **spec}
    return {"metadata": metadata, "spec": spec, "status": {"conditions": conditions}}


def autoscaler(*flags):
    made = pod("autoscaler", "busy", "1500m", "mirror.example/cluster-autoscaler:v1.29.5")
    made["spec"]["containers"][0]["command"] = ["./cluster-autoscaler", "--cloud-provider=aws", *flags]
    return made


def event(about, reason, message):
    involved = {"kind": "Pod", "name": about, "uid": about}
    metadata = {"name": about, "creationTimestamp": NOW}
    return {"metadata": metadata, "involvedObject": involved, "reason": reason, "message": message}


def free_text(*groups, health="Healthy", age=0):
    stamp = time.strftime("%Y-%m-%d %H:%M:%S.1 +0000 UTC", time.gmtime(time.time() - age))
    text = f"Cluster-autoscaler status at {stamp}:\nCluster-wide:\n  Health:      {health} (ready=2)\n\nNodeGroups:\n"
    for name, ready, target, most, up in groups:
        counts = f"ready={ready} unready=0 (resourceUnready=0) notStarted=0 registered={ready} longUnregistered=0"
        text += f"  Name:        {name}\n  Health:      Healthy ({counts} cloudProviderTarget={target} "
        text += f"(minSize=0, maxSize={most}))\n  ScaleUp:     {up} (ready={ready} cloudProviderTarget={target})\n\n"
    return {"data": {"status": text}}


def report(**served):
    return report_on(read(Api(**served)))


def causes(found):
    return {each.owner.rpartition("/")[2]: each.cause for each in found.pending}


def reasons(found):
    return {each.node: [reason.cause for reason in each.reasons] for each in found.underused}


def test_the_free_text_status_gives_bounds_and_groups_with_similar_names_stay_apart():
    names = {"web": "eks.amazonaws.com/nodegroup", "web-spot": "eks.amazonaws.com/nodegroup"}
    names |= {"old": "alpha.eksctl.io/nodegroup-name", "pet": "role"}
    found = report(
        nodes=[node(name, {key: name, "is": name}) for name, key in names.items()],
        pods=[pod(f"for-{name}", cpu="1500m", nodeSelector={"is": name}) for name in names],
        cluster_autoscaler_status=free_text(
            (f"eks-web-spot-{UUID}", 1, 1, 5, "Backoff"),
            (f"eks-web-{UUID}", 1, 1, 1, "NoActivity"),
            ("eksctl-shop-nodegroup-old-NodeGroup-1ABC", 1, 2, 5, "InProgress"),
        ),
    )
    assert causes(found) == {
        "for-web": "group-at-max",
        "for-web-spot": "backoff",
        "for-old": "on-its-way",
        "for-pet": "undecided",
    }
    assert reasons(found)["pet"] == ["unmanaged"]
    assert reasons(found)["web"] == ["unneeded"]


@pytest.mark.parametrize("status", [{}, {"data": {"status": "- [what"}}, {"data": {"status": "just words"}}])
def test_without_a_status_nothing_is_invented(status):
    pods = [pod("spare", "a", image="pause:3.9", priority=-1), pod("web", cpu="1950m")]
    found = report(nodes=[node("a", {})], pods=pods, cluster_autoscaler_status=status)
    assert (found.autoscaler.state, found.groups[0].max, causes(found)) == ("unknown", None, {"web": "undecided"})
    assert [(each.held, each.displaced) for each in found.headroom] == [(1, 0)]


def test_an_empty_groups_taint_is_told_from_the_autoscalers_event():
    said = "pod didn't trigger scale-up: 1 node(s) had untolerated taint {gpu: true}"
    found = report(
        pods=[pod("train", nodeSelector={"gpu": "yes"})],
        events=[event("train", "NotTriggerScaleUp", said)],
        cluster_autoscaler_status=free_text(("gpus", 0, 0, 4, "NoActivity")),
    )
    assert causes(found) == {"train": "taint"}


@pytest.mark.parametrize(
    ("status", "cause"), [({"age": 900}, "autoscaler-down"), ({"health": "Unhealthy"}, "cluster-unhealthy")]
)
def test_a_silent_or_halted_autoscaler_is_the_cause(status, cause):
    assert causes(report(pods=[pod("web")], cluster_autoscaler_status=free_text(**status))) == {"web": cause}


def test_a_crashing_autoscalers_log_tells_of_its_credentials_and_is_not_repeated():
    crashing = autoscaler()
    crashing["status"] = {"containerStatuses": [{"restartCount": 4}]}
    found = report(pods=[crashing, pod("web")], log={"text": "F0102 WebIdentityErr: token=hunter2"})
    assert causes(found) == {"web": "no-credentials"}
    assert "hunter2" not in str(found.as_json())


def test_the_autoscalers_flags_decide_what_holds_a_node():
    def held_by(*flags):
        pods = [autoscaler(*flags), pod("cache", "idle", volumes=[{"name": "tmp", "emptyDir": {}}])]
        grown = event("status", "ScaledUpGroup", "") | {"lastTimestamp": time.strftime("%FT%TZ", time.gmtime())}
        return reasons(report(nodes=[node("busy", {}), node("idle", {})], pods=pods, events=[grown]))

    assert held_by() == {"idle": ["local-storage", "after-scale-up"]}
    off = "--skip-nodes-with-local-storage=false", "--scale-down-enabled=false", "--scale-down-delay-after-add=0s"
    assert held_by(*off) == {"idle": ["scale-down-off"]}
    assert held_by("--scale-down-utilization-threshold=0.01") == {}


def test_on_mks_any_budget_and_any_pending_pod_hold_a_node_and_options_apply():
    nodes = [node(name, {"pool": name}, providerID=f"openstack:///{name}") for name in "abc"]
    budget = {
        "metadata": {"name": "web", "namespace": "shop"},
        "spec": {"selector": {"matchLabels": {"app": "web"}}},
        "status": {"disruptionsAllowed": 1},
    }
    options = {"data": {"config.yaml": yaml.safe_dump({"b": {"scaleDownUtilizationThreshold": 0.01}})}}
    pods = [pod("web", "a"), pod("api", "b"), pod("huge", cpu="9")]
    found = report(nodes=nodes, pods=pods, poddisruptionbudgets=[budget], cluster_autoscaler_nodegroup_options=options)
    assert reasons(found) == {"a": ["budget", "pods-pending"], "c": ["pods-pending"]}


def test_every_page_is_read_and_identical_pods_are_explained_once():
    found = report(nodes=[node("a", {})], pods=[pod("web", cpu="9") for _ in range(1201)])
    assert [(each.pods, each.cause) for each in found.pending] == [(1201, "fits-no-group")]


def test_a_missing_permission_is_named_and_only_nodes_and_pods_are_essential():
    text = as_text(report(denied=("events", "poddisruptionbudgets")), "shop")
    assert "No permission to read disruption budgets, events" in text
    with pytest.raises(KubeError):
        report(denied=("pods",))


def test_an_event_cannot_write_escape_codes_to_the_terminal():
    text = as_text(report(events=[event("web", "TriggeredScaleUp", "\x1b[2Jgone")]), "shop")
    assert "gone" in text
    assert "\x1b" not in text
