"""What both dynamic providers need to change a cluster safely."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

from pydantic.alias_generators import to_snake

from kubetide.selectel.client import Client
from kubetide.selectel.errors import SelectelError, Uncertain
from kubetide.selectel.models import Cluster
from kubetide.selectel.waiting import HOUR, MINUTE, poll

T = TypeVar("T")
Props = dict[str, Any]

# How long a write whose answer was lost gets to show itself, before it is sent again.
GRACE_SECONDS = 2 * MINUTE
# One provider process serves the whole update, from several threads.
_LOCKS: dict[str, threading.Lock] = {}


def connect(props: Mapping[str, Any]) -> Client:
    return Client(props["projectId"], props["region"])


@contextmanager
def turn(props: Mapping[str, Any], cluster: str) -> Iterator[Client]:
    """MKS takes one change at a time for each cluster."""
    with _LOCKS.setdefault(cluster, threading.Lock()), connect(props) as client:
        yield client


def request_body(props: Mapping[str, Any], keys: Iterable[str]) -> Props:
    """Zero and false are sent. Pulumi hands every number over as a float."""
    values = {to_snake(key): props[key] for key in keys if props.get(key) is not None}
    return {key: int(value) if isinstance(value, float) else value for key, value in values.items()}


def differing(olds: Mapping[str, Any], news: Mapping[str, Any], keys: Iterable[str]) -> list[str]:
    return [key for key in keys if olds.get(key) != news.get(key)]


def wait(what: str, look: Callable[[], T | None], seconds: float = HOUR) -> T:
    if answer := poll(look, seconds):
        return answer
    raise SelectelError(f"gave up waiting for {what}", "run the update again: it carries on from here")


def idle_cluster(
    client: Client, cluster_id: str, wanted: Callable[[Cluster], bool] = bool, seconds: float = HOUR
) -> Cluster:
    """Any status but ERROR may pass. Just after a write ACTIVE can be the old state, so `wanted` must hold too."""

    def look() -> Cluster | None:
        cluster = client.cluster(cluster_id)
        if cluster is None:
            raise SelectelError(f"the cluster {cluster_id} no longer exists", "run `pulumi refresh`")
        if cluster.status == "ERROR":
            raise SelectelError(
                f"the cluster {cluster.name} is in the state ERROR", "see its events in Selectel's panel"
            )
        return cluster if cluster.status == "ACTIVE" and wanted(cluster) else None

    return wait(f"the cluster {cluster_id}", look, seconds)


def write_once(write: Callable[[], object], effect: Callable[[], T | None]) -> T:
    """Sends a write that must not happen twice, and gives its effect once that shows."""
    for tries_left in (2, 1, 0):
        try:
            write()
            break
        except Uncertain:
            if seen := poll(effect, GRACE_SECONDS):
                return seen
            if not tries_left:
                raise
    return wait("MKS to act on the request", effect)
