"""One Helm release."""

from dataclasses import dataclass, field
from typing import Any

from kubetide.capacity.resources import Resources
from kubetide.derive.images import mirrored
from kubetide.spec import Stack


@dataclass(frozen=True)
class Chart:
    """`chart` is a name in `repository`, or a whole oci:// address. `pods` are the requests of what it runs."""

    name: str
    chart: str
    version: str
    repository: str | None = None
    namespace: str = "kube-system"
    values: dict[str, Any] = field(default_factory=dict)
    pods: tuple[Resources, ...] = ()
    skip_crds: bool = False


def image_values(stack: Stack, repository: str) -> dict[str, Any]:
    """Nothing without a mirror, so that the chart's own choice stands."""
    return {"image": {"repository": mirrored(stack, repository)}} if stack.cluster.image_registry else {}
