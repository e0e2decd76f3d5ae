"""The Selectel sample's life, in order: the real engine, provider and client against the stand-in for Selectel."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from kubetide_sandbox.burst import measure_burst, wait_until_settled
from kubetide_sandbox.errors import SandboxError
from kubetide_sandbox.kube import Kube
from kubetide_sandbox.selectel import Fault, Project
from kubetide_sandbox.store import Store
from tests.e2e.cluster import changed, eventually, node_of, nodes_of, start_pod
from tests.support import config, sample, write_stack

PATIENCE = 60


class Life:
    def __init__(self, sandbox):
        self.sandbox, self.file = sandbox, sample("selectel")
        self.project = Project(Store(sandbox.layout.cloud_state))

    def edit(self, **groups):
        current = yaml.safe_load(self.file.read_text())["config"]
        self.file = write_stack(self.sandbox.layout.directory / "edited.yaml", config(current, nodeGroups=groups))

    def run(self, command, **options):
        """Looks for secrets after every run, because the next one overwrites the logs."""
        secrets = self.secrets()
        result = getattr(self.sandbox, command)(self.file, **options)
        self.assert_hidden(secrets | self.secrets(), repr(result))
        return result

    def secrets(self):
        clusters = self.project.store.read()["selectel"]["clusters"].values()
        return {*self.project.secrets(), *(cluster["keys"]["key"] for cluster in clusters)}

    def assert_hidden(self, secrets, output):
        layout = self.sandbox.layout
        places = (layout.logs, layout.pulumi_state, layout.pulumi_home, layout.project, layout.home)
        texts = {path: path.read_bytes() for place in places for path in place.rglob("*") if path.is_file()}
        assert self.sandbox.engine.state_file in texts
        assert len(secrets) > 2
        texts["the output"] = output.encode()
        assert not [place for place, text in texts.items() if any(secret.encode() in text for secret in secrets)]

    def assert_nothing_to_change(self):
        assert changed(self.run("preview")) == {}

    def groups(self):
        found = self.project.node_groups()
        assert sorted(group.labels["kubetide/group"] for group in found) == ["batch", "general"]
        return {group.labels["kubetide/group"]: group for group in found}


@pytest.fixture(scope="module")
def life(sandbox):
    return Life(sandbox)


@pytest.fixture
def kube(sandbox):
    with Kube(sandbox.kubeconfig) as kube:
        yield kube


def options_in(kube):
    config_map = kube.get("v1", "ConfigMap", "cluster-autoscaler-nodegroup-options", "kube-system")
    return yaml.safe_load(config_map["data"]["config.yaml"])


def test_an_up_that_is_killed_in_a_groups_create_is_finished_by_the_next(life, sandbox):
    sandbox.layout.create()
    life.project.inject(Fault("hang-after", method="POST", path="/nodegroups$"))
    with ThreadPoolExecutor(1) as thread:
        killed = thread.submit(sandbox.up, life.file, boot_delay=0)
        eventually(lambda: killed.done() or life.project.node_groups(), seconds=300)
        if not killed.done():
            sandbox.engine.family.leader().kill()
        with pytest.raises(SandboxError) as failure:
            killed.result()
    assert life.project.node_groups(), failure.value
    (unrecorded,) = life.project.node_groups()
    assert unrecorded.id not in sandbox.engine.state_file.read_text()
    life.assert_hidden(life.secrets(), str(failure.value))

    outputs = life.run("up").outputs
    groups = life.groups()
    assert outputs["nodeGroups"] == {name: group.id for name, group in groups.items()}
    assert unrecorded.id in outputs["nodeGroups"].values()
    assert outputs["kubeconfig"] == "[secret]"
    assert len(life.project.clusters()) == 1
    assert (groups["batch"].nodes, groups["batch"].preemptible, groups["batch"].max_nodes) == ([], True, 6)


def test_a_second_up_changes_nothing_and_no_autoscaler_is_deployed(life, kube):
    assert changed(life.run("up")) == {}
    options, groups = options_in(kube), life.groups()
    assert {id_: len(each) for id_, each in options.items()} == {group.id: 7 for group in groups.values()}
    assert options[groups["batch"].id]["scaleDownUnneededTime"] == "5m"
    assert not kube.list("apps/v1", "Deployment", "kube-system")


def test_a_burst_takes_the_headroom_and_groups_grow_even_from_zero(life, kube):
    assert not wait_until_settled(kube, PATIENCE).unfinished
    burst = measure_burst(kube, "web", 24, patience=PATIENCE)
    assert burst.bound_at_once >= 8
    assert (burst.never_bound, burst.headroom_restored) == (0, True)
    assert len(life.groups()["general"].nodes) == burst.nodes_after > burst.nodes_before

    batch = {"nodeSelector": {"kubetide/group": "batch"}, "tolerations": [{"key": "workload", "operator": "Exists"}]}
    start_pod(kube, "job", {"cpu": "6"}, **batch)
    assert [eventually(lambda: node_of(kube, "job"))] == [node.hostname for node in life.groups()["batch"].nodes]
    life.assert_nothing_to_change()


def test_new_bounds_keep_the_size_and_the_nodes(life):
    before = life.groups()["general"]
    assert len(before.nodes) > 3
    life.edit(general={"min": 3, "max": 12})
    assert changed(life.run("up")) == {"update": 1}
    after = life.groups()["general"]
    assert (after.id, after.nodes, after.min_nodes, after.max_nodes) == (before.id, before.nodes, 3, 12)
    life.assert_nothing_to_change()


def test_a_replacement_comes_first_at_full_size_and_the_options_follow_it(life, kube):
    before = life.groups()
    life.edit(general={"memory": "16Gi"})
    steps = [(step.op, step.type.rpartition(":")[2]) for step in life.run("up").steps]
    order = [("create-replacement", "MksNodeGroup"), ("update", "ConfigMap"), ("delete-replaced", "MksNodeGroup")]
    assert [step for step in steps if step in order] == order
    after = life.groups()
    assert (after["general"].ram_mb, len(after["general"].nodes)) == (16384, len(before["general"].nodes))
    assert options_in(kube).keys() == {after["general"].id, before["batch"].id}
    assert after["general"].id != before["general"].id
    hostnames = {node.hostname for node in after["general"].nodes}
    eventually(lambda: {node["metadata"]["name"] for node in nodes_of(kube, "general")} >= hostnames)
    assert not wait_until_settled(kube, PATIENCE).unfinished
    life.assert_nothing_to_change()


def test_a_refresh_finds_no_drift_in_a_group_that_has_grown(life):
    batch = life.groups()["batch"]
    life.project.grow(batch.id, 1)
    eventually(lambda: life.project.node_group(batch.id).status == "ACTIVE")
    assert changed(life.run("refresh")) == {}
    life.assert_nothing_to_change()


def test_destroy_leaves_nothing(life, sandbox, kube):
    life.run("destroy")
    assert life.project.inventory() == {}
    assert not any(life.project.store.read()["openstack"].values())
    assert not sandbox.engine.has_resources()
    eventually(lambda: not kube.list("v1", "Node"))
    assert "failed" not in sandbox.layout.log("model").read_text()
