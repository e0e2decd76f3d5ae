"""The stand-in's state as typed values, and what Selectel itself can do to it: for tests and for the node model."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict, dataclass
from datetime import datetime

from kubetide_sandbox.selectel import groups, keystone, records
from kubetide_sandbox.selectel.faults import Fault
from kubetide_sandbox.selectel.protocol import ApiError, Call, Json, require
from kubetide_sandbox.store import Store


@dataclass(frozen=True)
class Cluster:
    id: str
    name: str
    project_id: str
    region: str
    version: str
    status: str
    # Everything that the API returns, by its names.
    fields: Json


@dataclass(frozen=True)
class Node:
    id: str
    hostname: str
    # When it was ordered, in seconds since the epoch. It is listed once the operation is done.
    created_at: float


@dataclass(frozen=True)
class NodeGroup:
    id: str
    cluster_id: str
    zone: str
    flavor_id: str
    cpus: int
    ram_mb: int
    gpus: int
    disk_gb: int
    # `fast.ru-7a`, or empty for a local disk.
    volume_type: str
    preemptible: bool
    drivers: bool
    labels: dict[str, str]
    # Each with a `key`, a `value` and an `effect`.
    taints: list[dict[str, str]]
    autoscale: bool
    min_nodes: int
    max_nodes: int
    # The true status, which the API shows a moment later.
    status: str
    nodes: list[Node]
    nodes_on_order: int


class Project:
    """Everything in the store, whatever its project and pool. It works with or without a running server."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def clusters(self) -> list[Cluster]:
        return [_cluster(record) for record in self._snapshot()["clusters"].values()]

    def node_groups(self, cluster_id: str | None = None) -> list[NodeGroup]:
        found = [_node_group(record) for record in self._snapshot()["groups"].values()]
        return [group for group in found if cluster_id in (None, group.cluster_id)]

    def node_group(self, group_id: str) -> NodeGroup:
        return _node_group(self._snapshot()["groups"][group_id])

    def inventory(self) -> dict[str, list[str]]:
        """The ids of all that was deployed and would be billed, by kind. Empty when there is nothing."""
        cloud = self._snapshot()
        node_groups = [_node_group(record) for record in cloud["groups"].values() if "_seeded" not in record]
        ids = {
            "cluster": [id_ for id_, record in cloud["clusters"].items() if "_seeded" not in record],
            "nodegroup": [group.id for group in node_groups],
            "node": [node.id for group in node_groups for node in group.nodes],
        }
        return {kind: found for kind, found in ids.items() if found}

    def grow(self, group_id: str, count: int) -> None:
        """Adds nodes as Selectel's autoscaler does. Raises ApiError if it could not: busy, at a limit, out of quota."""
        with self._autoscaling(group_id) as (call, group):
            size = len(group["view"]["nodes"]) + count
            require(count > 0 and size <= group["view"]["autoscale_max_nodes"], f"{size} nodes are out of bounds")
            records.begin(call.cloud, group, "PENDING_SCALE_UP", {"nodes": groups.resized_nodes(call, group, size)})

    def remove_node(self, group_id: str, *node_ids: str) -> None:
        """Removes nodes as Selectel's autoscaler does. Raises ApiError if it could not."""
        with self._autoscaling(group_id) as (call, group):
            kept = [node for node in group["view"]["nodes"] if node["id"] not in node_ids]
            require(len(kept) + len(node_ids) == len(group["view"]["nodes"]), "Node not found", 404)
            require(len(kept) >= group["view"]["autoscale_min_nodes"], f"{len(kept)} nodes are out of bounds")
            records.begin(call.cloud, group, "PENDING_SCALE_DOWN", {"nodes": kept})

    def set_quota(self, name: str, value: int | None, zone: str = "") -> None:
        """Sets a limit in one zone, or in all. None takes the quota out of the answers, and allows nothing."""
        with self._change() as cloud:
            cloud["quotas"].setdefault(name, {})[zone] = value

    def register_flavor(self, flavor_id: str, *, cpus: int, ram_mb: int, gpus: int = 0, local_gb: int = 0) -> None:
        """Selectel publishes no table of flavours, so only registered ones exist."""
        with self._change() as cloud:
            cloud["flavors"][flavor_id] = {"cpus": cpus, "ram_mb": ram_mb, "gpus": gpus, "local_gb": local_gb}

    def offer_versions(self, *versions: str) -> None:
        with self._change() as cloud:
            cloud["versions"] = list(versions)

    def refuse_empty_groups(self) -> None:
        """Whether the real service creates a group with no nodes is not documented, so the stand-in can do either."""
        with self._change() as cloud:
            cloud["refuses_empty_groups"] = True

    def set_delay(self, seconds: float) -> None:
        with self._change() as cloud:
            cloud["delay"] = seconds

    def inject(self, *faults: Fault) -> None:
        with self._change() as cloud:
            cloud["faults"] += [asdict(fault) for fault in faults]

    def faults(self) -> list[Fault]:
        """Those that are not spent yet."""
        return [Fault(**fault) for fault in self._snapshot()["faults"]]

    def clear_faults(self) -> None:
        with self._change() as cloud:
            cloud["faults"] = []

    def expire_tokens(self) -> None:
        with self._change() as cloud:
            keystone.expire_tokens(cloud)

    def secrets(self) -> list[str]:
        """The password and the tokens given out, to look for where they must not be."""
        with self._change() as cloud:
            return [cloud["password"], *cloud["tokens"]]

    def _snapshot(self) -> Json:
        return records.open_cloud({records.KEY: deepcopy(self.store.read().get(records.KEY) or records.empty_cloud())})

    @contextmanager
    def _change(self) -> Iterator[Json]:
        with self.store.transaction() as state:
            yield records.open_cloud(state)

    @contextmanager
    def _autoscaling(self, group_id: str) -> Iterator[tuple[Call, Json]]:
        with self.store.transaction() as state:
            cloud = records.open_cloud(state)
            if (group := cloud["groups"].get(group_id)) is None:
                raise ApiError(404, "Nodegroup not found", id=group_id)
            require(group["view"]["enable_autoscale"], "autoscaling is off for this group")
            require(_status(group) == "ACTIVE", "nodegroup is not in the ACTIVE status", 409)
            cluster = cloud["clusters"][group["view"]["cluster_id"]]["view"]
            yield Call(state, cluster["project_id"], cluster["region"]), group


def _status(record: Json) -> str:
    return str((record["pending"] or record["view"])["status"])


def _cluster(record: Json) -> Cluster:
    view = record["view"]
    return Cluster(
        view["id"], view["name"], view["project_id"], view["region"], view["kube_version"], _status(record), view
    )


def _node_group(record: Json) -> NodeGroup:
    view = record["view"]
    return NodeGroup(
        id=view["id"],
        cluster_id=view["cluster_id"],
        zone=view["availability_zone"],
        flavor_id=view["flavor_id"],
        cpus=record["cpus"],
        ram_mb=record["ram_mb"],
        gpus=record["gpus"],
        disk_gb=view["volume_gb"],
        volume_type=view["volume_type"],
        preemptible=view["preemptible"],
        drivers=view["install_nvidia_device_plugin"],
        labels=view["labels"],
        taints=view["taints"],
        autoscale=view["enable_autoscale"],
        min_nodes=view["autoscale_min_nodes"],
        max_nodes=view["autoscale_max_nodes"],
        status=_status(record),
        nodes=[
            Node(node["id"], node["hostname"], datetime.fromisoformat(node["created_at"]).timestamp())
            for node in view["nodes"]
        ],
        nodes_on_order=records.billed_nodes(record) - len(view["nodes"]),
    )
