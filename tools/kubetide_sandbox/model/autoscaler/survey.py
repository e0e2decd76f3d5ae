"""The autoscaler's view of the cluster, in the terms of the arithmetic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from kubetide.capacity.packing import Nodes
from kubetide.capacity.resources import Resources
from kubetide.capacity.scaling import Group, Pods, admits, place
from kubetide.capacity.similarity import NodeShape, similar, similar_by_labels
from kubetide_sandbox.aws.account import ScalingGroup
from kubetide_sandbox.kube import Obj
from kubetide_sandbox.model.autoscaler.flags import Flags
from kubetide_sandbox.model.autoscaler.templates import has_started
from kubetide_sandbox.model.objects import daemon_set_of, with_affinities
from kubetide_sandbox.model.snapshot import Snapshot, node_name


def started_nodes(seen: Snapshot, group: ScalingGroup) -> list[Obj]:
    nodes = (seen.nodes.get(node_name(group, instance)) for instance in group.instances)
    return [node for node in nodes if node and has_started(node)]


@dataclass(frozen=True)
class Survey:
    seen: Snapshot
    flags: Flags
    managed: Sequence[ScalingGroup]
    templates: Mapping[str, Group]
    daemons: Sequence[Pods]  # one pod of each DaemonSet, under that DaemonSet's name
    pending: Sequence[Pods]

    def groups(self) -> list[Group]:
        groups, firsts = [], dict[str, NodeShape]()
        for each in self.managed:
            empty = self.templates[each.name]
            free = empty.free - self._daemons_for(empty)
            shape = NodeShape(empty.capacity, empty.free, free, empty.labels)
            key = next((name for name, first in firsts.items() if self._are_twins(first, shape)), each.name)
            firsts.setdefault(key, shape)
            group = replace(empty, free=free, size=each.desired, max=each.max, balance_key=key)
            groups.append(with_affinities(group, self.pending))
        return groups

    def without_room(self, groups: Sequence[Group]) -> list[Pods]:
        """The pending pods that fit neither a node that is there nor one that is on its way."""
        nodes = [self._room_on(name, node) for name, node in self.seen.nodes.items() if has_started(node)]
        for group, each in zip(groups, self.managed, strict=True):
            if (upcoming := each.desired - len(started_nodes(self.seen, each))) > 0:
                nodes.append(Nodes(group, group.free, upcoming))
        return place(nodes, self.pending)

    def _room_on(self, name: str, node: Obj) -> Nodes:
        room = self.seen.room_on(node, self.pending)
        arrived = [daemon_set_of(pod) for pod in self.seen.pods_on[name]]
        return replace(room, free=room.free - self._daemons_for(room.group, but=arrived))

    def _daemons_for(self, group: Group, but: Sequence[str | None] = ()) -> Resources:
        group = with_affinities(group, self.daemons)
        return sum((d.requests for d in self.daemons if d.name not in but and admits(d, group)), Resources())

    def _are_twins(self, one: NodeShape, other: NodeShape) -> bool:
        if not self.flags.on("balance-similar-node-groups"):
            return False
        if labels := self.flags.every("balancing-label"):
            return similar_by_labels(one, other, labels)
        return similar(one, other, self.flags.every("balancing-ignore-label"))
