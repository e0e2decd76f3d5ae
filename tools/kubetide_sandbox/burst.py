"""Scales a Deployment and measures what happens, from the API server alone."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from kubetide_sandbox.errors import SandboxError
from kubetide_sandbox.kube import Kube, Obj
from kubetide_sandbox.model.objects import is_live, is_ready, name_of

HEADROOM_LABEL = "kubetide/headroom"
_POLL_SECONDS = 0.2
_QUIET_SECONDS = 1.0


@dataclass(frozen=True)
class Census:
    nodes: frozenset[str]  # the Ready ones
    placeholders: int  # those that hold room
    placeholders_wanted: int
    unfinished: int  # pods that a Deployment or its HPA wants and that are not Ready, and nodes that are not Ready


@dataclass(frozen=True)
class Progress:
    seconds: float
    bound: int
    census: Census


@dataclass(frozen=True)
class Burst:
    added: int
    # From the scale request until each pod was seen bound. "At once" means to a node that existed before.
    seconds_at_once: tuple[float, ...]
    seconds_on_new_nodes: tuple[float, ...]
    nodes_before: int
    nodes_after: int
    headroom_restored: bool

    @property
    def bound_at_once(self) -> int:
        return len(self.seconds_at_once)

    @property
    def never_bound(self) -> int:
        return self.added - self.bound_at_once - len(self.seconds_on_new_nodes)


def take_census(kube: Kube) -> Census:
    nodes = kube.list("v1", "Node")
    ready = frozenset(name_of(node) for node in nodes if is_ready(node))
    minima = {
        (hpa["metadata"]["namespace"], hpa["spec"]["scaleTargetRef"]["name"]): hpa["spec"].get("minReplicas", 1)
        for hpa in kube.list("autoscaling/v2", "HorizontalPodAutoscaler")
    }
    unfinished, placeholders, placeholders_wanted = len(nodes) - len(ready), 0, 0
    for each in kube.list("apps/v1", "Deployment"):
        wanted = max(each["spec"]["replicas"], minima.get((each["metadata"]["namespace"], name_of(each)), 0))
        running = each["status"].get("readyReplicas", 0)
        unfinished += max(0, wanted - running)
        if HEADROOM_LABEL in each["spec"]["template"]["metadata"]["labels"]:
            placeholders, placeholders_wanted = placeholders + running, placeholders_wanted + wanted
    return Census(ready, placeholders, placeholders_wanted, unfinished)


def wait_until_settled(kube: Kube, patience: float, look: Callable[[Census], None] = lambda _: None) -> Census:
    """Until everything is Ready, or nothing has changed for `patience` seconds: see the result's `unfinished`."""
    last, since = None, time.monotonic()
    while True:
        look(census := take_census(kube))
        if census != last:
            last, since = census, time.monotonic()
        elif time.monotonic() - since >= (patience if census.unfinished else _QUIET_SECONDS):
            return census
        time.sleep(_POLL_SECONDS)


def measure_burst(
    kube: Kube,
    name: str,
    replicas: int,
    *,
    namespace: str = "default",
    patience: float = 60.0,
    on_progress: Callable[[Progress], None] = lambda _: None,
) -> Burst:
    """Leaves the Deployment at `replicas`. The times come from polling, so each is a little too long."""
    if (deployment := kube.get("apps/v1", "Deployment", name, namespace)) is None:
        raise SandboxError(f"there is no Deployment {name} in the namespace {namespace}")
    selector = ",".join(f"{key}={value}" for key, value in deployment["spec"]["selector"]["matchLabels"].items())

    def own_pods() -> dict[str, Obj]:
        pods = kube.list("v1", "Pod", namespace, labels=selector)
        return {pod["metadata"]["uid"]: pod for pod in pods if is_live(pod)}

    before, old_pods = take_census(kube), own_pods()
    bound: dict[str, tuple[str, float]] = {}
    started = time.monotonic()

    def look(census: Census) -> None:
        pods, seconds = own_pods(), time.monotonic() - started
        for uid, pod in pods.items():
            if uid not in old_pods and (node := pod["spec"].get("nodeName")):
                bound.setdefault(uid, (node, seconds))
        on_progress(Progress(seconds, len(bound), census))

    kube.patch("apps/v1", "Deployment", name, {"spec": {"replicas": replicas}}, namespace, subresource="scale")
    after = wait_until_settled(kube, patience, look)
    return Burst(
        added=max(0, replicas - deployment["spec"]["replicas"]),
        seconds_at_once=tuple(seconds for node, seconds in bound.values() if node in before.nodes),
        seconds_on_new_nodes=tuple(seconds for node, seconds in bound.values() if node not in before.nodes),
        nodes_before=len(before.nodes),
        nodes_after=len(after.nodes),
        headroom_restored=after.placeholders >= after.placeholders_wanted,
    )
