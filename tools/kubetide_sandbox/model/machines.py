"""Instances register as Nodes after the boot delay, with what they really boot with, and go when the instance goes."""

import time
from dataclasses import asdict, replace

from kubetide.capacity.aws_instances import instance_types
from kubetide.capacity.aws_nodes import node_allocatable, node_capacity
from kubetide.spec.quantity import GIB
from kubetide_sandbox.aws.account import Boot, Instance, ScalingGroup
from kubetide_sandbox.kube import Kube, KubeError, Obj
from kubetide_sandbox.model.journal import Journal
from kubetide_sandbox.model.objects import name_of, quantities_of
from kubetide_sandbox.model.snapshot import Snapshot

NOT_READY = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}
_MODELLED = "kubetide/modelled"


class Machines:
    def __init__(self, kube: Kube, journal: Journal) -> None:
        self._kube = kube
        self._journal = journal
        self._booted: dict[str, Boot] = {}

    def boot(self, seen: Snapshot, delay: float) -> None:
        for name, node in seen.nodes.items():
            if name not in seen.instances and _MODELLED in node["metadata"].get("annotations", {}):
                self._kube.delete("v1", "Node", name)
                self._booted.pop(name, None)
                self._journal.write(f"{name} has gone with its instance")
        now = time.time()
        for name, (group, instance) in seen.instances.items():
            if name in seen.nodes:
                self._follow_changes(seen.nodes[name], instance.boot)
            elif now >= instance.launched_at + delay:
                self._register(name, group, instance)

    def _register(self, name: str, group: ScalingGroup, instance: Instance) -> None:
        problems = instance.boot.problems
        if not problems:
            try:
                self._kube.create(_node(name, group, instance))
            except KubeError as error:
                if error.status != 422:
                    raise
                problems = (str(error),)
        outcome = f"cannot join: {'; '.join(problems)}" if problems else "has registered"
        self._journal.note(name, f"{name} of {group.name} {outcome}")

    def _follow_changes(self, node: Obj, boot: Boot) -> None:
        """EKS changes a managed group's labels and taints on its running nodes."""
        before = self._booted.setdefault(name_of(node), boot)
        if (before.labels, before.taints) == (boot.labels, boot.taints):
            return
        ours = {(taint.key, taint.effect) for taint in (*before.taints, *boot.taints)}
        others = [taint for taint in node["spec"].get("taints", []) if (taint["key"], taint["effect"]) not in ours]
        labels = {**dict.fromkeys(before.labels), **boot.labels}
        patch = {
            "metadata": {"labels": labels, "resourceVersion": node["metadata"]["resourceVersion"]},
            "spec": {"taints": [*others, *map(asdict, boot.taints)]},
        }
        self._kube.patch("v1", "Node", name_of(node), patch)
        self._booted[name_of(node)] = boot


def machine_labels(instance_type: str, region: str, zone: str) -> dict[str, str]:
    return {
        "kubernetes.io/arch": instance_types()[instance_type].arch,
        "kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": instance_type,
        "topology.kubernetes.io/region": region,
        "topology.kubernetes.io/zone": zone,
    }


def _node(name: str, group: ScalingGroup, instance: Instance) -> Obj:
    shape, disk = instance_types()[instance.type], instance.boot.disk_gib * GIB
    allocatable = node_allocatable(shape, disk, group.managed)
    pods = instance.boot.max_pods or allocatable.pods
    labels = machine_labels(instance.type, group.region, instance.zone) | {"kubernetes.io/hostname": name}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels | instance.boot.labels, "annotations": {_MODELLED: "true"}},
        "spec": {
            "providerID": f"aws:///{instance.zone}/{instance.id}",
            "taints": [*map(asdict, instance.boot.taints), NOT_READY],
        },
        "status": {
            # The kubelet knows nothing of GPUs until a device plugin tells it.
            "capacity": quantities_of(replace(node_capacity(shape, disk), pods=pods, gpus=0)),
            "allocatable": quantities_of(replace(allocatable, pods=pods, gpus=0)),
            "conditions": [{"type": "Ready", "status": "False", "reason": "KubeletNotReady"}],
        },
    }
