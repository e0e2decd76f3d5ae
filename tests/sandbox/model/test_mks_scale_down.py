"""MKS's rules for scale-down, with the stand-in's real groups. Evictions are tested on the real API server."""

import pytest
import yaml

from kubetide_sandbox.model import mks_scale_down
from kubetide_sandbox.model.journal import Journal
from kubetide_sandbox.model.snapshot import Snapshot
from tests.sandbox.model.test_mks_autoscaler import World

SIZE = {"cpu": "4", "memory": "8Gi", "pods": "110"}
PENDING = {"metadata": {"name": "web", "namespace": "default"}, "spec": {}, "status": {}}


class WorldWithNodes(World):
    def get(self, api_version, kind, name, *namespace):
        return self.nodes[name] if kind == "Node" else super().get(api_version, kind, name, *namespace)

    def patch(self, api_version, kind, name, patch):
        self.nodes[name]["spec"] = patch["spec"]

    def sizes_after_many_cycles(self, pods=()):
        status = {"capacity": SIZE, "allocatable": SIZE, "conditions": [{"type": "Ready", "status": "True"}]}
        names = [machine.name for machine in self.mks.machines()]
        self.nodes = {n: {"metadata": {"name": n, "resourceVersion": "1"}, "spec": {}, "status": status} for n in names}
        model = mks_scale_down.MksScaleDown(self, self.project, Journal(self.log))
        for _ in range(20):
            machines = {machine.name: machine for machine in self.mks.machines()}
            model.scan(Snapshot(machines, [], list(pods), {name: self.nodes[name] for name in machines}))
        return [len(group.nodes) for group in self.project.node_groups()]


@pytest.fixture
def world(tmp_path, monkeypatch):
    monkeypatch.setattr(mks_scale_down, "_CYCLE_SECONDS", 0)
    made = WorldWithNodes(tmp_path / "log")
    made.project.set_delay(0)
    return made


def hasten(world, *groups):
    world.options = yaml.safe_dump({group: {"scaleDownUnneededTime": "0s"} for group in groups})


def test_a_group_shrinks_to_its_minimum_by_its_own_options_unless_a_pod_is_pending(world):
    hasten(world, world.add(low=1, count=3), world.add(count=2))
    world.add(count=3)
    assert world.sizes_after_many_cycles([PENDING]) == [3, 2, 3]
    assert world.sizes_after_many_cycles() == [1, 0, 3]


def test_a_group_is_not_emptied_while_the_others_have_fewer_than_two_nodes(world):
    hasten(world, world.add(count=3))
    world.add(count=1)
    assert world.sizes_after_many_cycles() == [1, 1]
