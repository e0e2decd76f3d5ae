"""The parts of Selectel's answers that kubetide reads."""

from typing import Any

from pydantic import BaseModel, model_validator


class Answer(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, value: Any) -> Any:
        return {key: item for key, item in value.items() if item is not None} if isinstance(value, dict) else value


class Endpoint(Answer):
    interface: str
    url: str
    region_id: str = ""


class CatalogEntry(Answer):
    type: str
    endpoints: list[Endpoint] = []


class KubeVersion(Answer):
    version: str


class Quota(Answer):
    value: int
    used: int = 0
    zone: str = ""


class Cluster(Answer):
    id: str
    name: str
    status: str
    kube_version: str
    network_id: str = ""
    subnet_id: str = ""
    cluster_type: str = ""
    cni_type: str = ""
    private_kube_api: bool = False
    enable_autorepair: bool = False
    enable_patch_version_auto_upgrade: bool = False
    maintenance_window_start: str = ""
    pki_tree_updated_at: str = ""

    @property
    def minor(self) -> str:
        return self.kube_version.rpartition(".")[0]

    @property
    def patch(self) -> int:
        return int(self.kube_version.rpartition(".")[2])


class Node(Answer):
    id: str


class Taint(Answer):
    key: str
    effect: str
    value: str = ""


class NodeGroup(Answer):
    id: str
    availability_zone: str
    status: str = ""  # A list's items have none.
    nodes: list[Node] = []
    labels: dict[str, str] = {}
    taints: list[Taint] = []
    enable_autoscale: bool = False
    autoscale_min_nodes: int = 0
    autoscale_max_nodes: int = 0
