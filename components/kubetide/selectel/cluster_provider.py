"""The MKS cluster as a Pulumi dynamic resource. Users' state names this module and class: never move them."""

from pulumi import dynamic
from pydantic.alias_generators import to_snake

from kubetide.selectel.changes import Props, connect, differing, idle_cluster, request_body, turn, wait, write_once
from kubetide.selectel.client import Client
from kubetide.selectel.errors import SelectelError
from kubetide.selectel.models import Cluster
from kubetide.selectel.waiting import HOUR

FIXED = ("name", "region", "networkId", "subnetId", "clusterType", "cniType", "privateKubeApi")
SETTINGS = ("enableAutorepair", "enablePatchVersionAutoUpgrade", "maintenanceWindowStart")
_UPGRADE_SECONDS = 13 * HOUR


class ClusterProvider(dynamic.ResourceProvider):
    serialize_as_secret_always = False

    def create(self, props: Props) -> dynamic.CreateResult:
        with turn(props, props["name"]) as client:
            cluster = _left_behind(client, props) or _create(client, props)
            return dynamic.CreateResult(cluster.id, _converge(client, cluster.id, props, {}))

    def read(self, id_: str, props: Props) -> dynamic.ReadResult:
        with connect(props) as client:
            cluster = client.cluster(id_)
            return (
                dynamic.ReadResult(id_, _state(client, cluster, props, props))
                if cluster
                else dynamic.ReadResult("", {})
            )

    def diff(self, _id: str, olds: Props, news: Props) -> dynamic.DiffResult:
        replaces = differing(olds, news, ("projectId", *FIXED))
        changes = replaces or differing(olds, news, ("version", "minPatch", *SETTINGS))
        return dynamic.DiffResult(changes=bool(changes), replaces=replaces)

    def update(self, id_: str, olds: Props, news: Props) -> dynamic.UpdateResult:
        with turn(news, id_) as client:
            return dynamic.UpdateResult(_converge(client, id_, news, olds))

    def delete(self, id_: str, props: Props) -> None:
        with turn(props, id_) as client:
            _delete(client, id_)


def _named(client: Client, props: Props) -> Cluster | None:
    """The cluster of this name, unless it is on its way out. Groups come only after a create is recorded."""
    cluster = next((cluster for cluster in client.clusters() if cluster.name.lower() == props["name"]), None)
    if cluster is None:
        return None
    if cluster.status == "PENDING_DELETE":
        _delete(client, cluster.id)
        return None
    if (cluster.network_id, cluster.subnet_id) != (props["networkId"], props["subnetId"]) or client.groups(cluster.id):
        raise SelectelError(f"the project already has another cluster called {cluster.name}", "choose another name")
    return cluster


def _left_behind(client: Client, props: Props) -> Cluster | None:
    """The cluster of a create that was never recorded, if it is fit to keep."""
    if (cluster := _named(client, props)) is None:
        return None
    fixed = {
        "cluster_type": props["clusterType"],
        "cni_type": props["cniType"],
        "private_kube_api": props["privateKubeApi"],
    }
    if (
        cluster.status != "ERROR"
        and cluster.minor == props["version"]
        and all(getattr(cluster, key) in (value, "") for key, value in fixed.items())
    ):
        return cluster
    _delete(client, cluster.id)
    return None


def _newest_offered(client: Client, props: Props) -> str:
    minor, least = props["version"], int(props.get("minPatch") or 0)
    patches = [int(each.rpartition(".")[2]) for each in client.versions() if each.rpartition(".")[0] == minor]
    if not patches:
        raise SelectelError(f"MKS does not offer Kubernetes {minor}", "choose another cluster.version")
    if max(patches) < least:
        raise SelectelError(
            f"MKS does not offer Kubernetes {minor}.{least}", f"lower cluster.minPatch to {max(patches)}"
        )
    return f"{minor}.{max(patches)}"


def _create(client: Client, props: Props) -> Cluster:
    body = request_body(props, (*FIXED, *SETTINGS)) | {
        "kube_version": _newest_offered(client, props),
        "zonal": props["clusterType"] == "BASIC",
    }
    return write_once(lambda: client.create_cluster(body), lambda: _named(client, props))


def _converge(client: Client, cluster_id: str, wanted: Props, olds: Props) -> Props:
    """Works from the live cluster, so that it also finishes what an earlier try began."""
    cluster = idle_cluster(client, cluster_id, seconds=_UPGRADE_SECONDS)
    steps = int(wanted["version"].split(".")[1]) - int(cluster.minor.split(".")[1])
    if steps not in (0, 1):
        message = f"the cluster runs {cluster.minor}, and MKS goes up by one minor at a time, never down"
        raise SelectelError(message, f"set cluster.version to {cluster.minor} or the next")
    least_patch = wanted.get("minPatch") or 0
    if least_patch > (0 if steps else cluster.patch):
        _newest_offered(client, wanted)  # Upgrades take no target, so one that would fall short must not begin.
    if steps:
        cluster = _upgrade(client, cluster, "minor")
    if cluster.patch < least_patch:
        cluster = _upgrade(client, cluster, "patch")

    settings = request_body(wanted, SETTINGS)

    def has_settings(live: Cluster) -> bool:
        return all(getattr(live, key) == value for key, value in settings.items())

    if not has_settings(cluster):
        client.update_cluster(cluster_id, settings)
        cluster = idle_cluster(client, cluster_id, has_settings)
    return _state(client, cluster, wanted, olds)


def _upgrade(client: Client, before: Cluster, step: str) -> Cluster:
    def upgraded() -> Cluster | None:
        # Only the version proves it: a busy cluster may be busy with something else.
        live = idle_cluster(client, before.id, seconds=_UPGRADE_SECONDS)
        moved = live.minor != before.minor if step == "minor" else live.kube_version != before.kube_version
        return live if moved else None

    return write_once(lambda: client.upgrade_cluster(before.id, step), upgraded)


def _delete(client: Client, cluster_id: str) -> None:
    def deletable() -> bool:
        cluster = client.cluster(cluster_id)
        if cluster and cluster.status in ("ACTIVE", "ERROR"):
            client.delete_cluster(cluster_id)
        return cluster is None or cluster.status in ("ACTIVE", "ERROR", "PENDING_DELETE")

    wait(f"the cluster {cluster_id} to be idle", deletable)
    wait(f"the cluster {cluster_id} to go", lambda: client.cluster(cluster_id) is None)


def _state(client: Client, cluster: Cluster, inputs: Props, olds: Props) -> Props:
    """The inputs as they are live. What the user left to MKS, such as the patch version, is no drift."""
    state = inputs | {key: getattr(cluster, to_snake(key)) for key in SETTINGS if inputs.get(key) is not None}
    state |= {"version": cluster.minor, "kubeconfig": olds.get("kubeconfig"), "certificates": olds.get("certificates")}
    rotated = state["certificates"] != cluster.pki_tree_updated_at
    if not state["kubeconfig"] or (rotated and cluster.status == "ACTIVE"):
        state |= {"kubeconfig": client.kubeconfig(cluster.id), "certificates": cluster.pki_tree_updated_at}
    return state
