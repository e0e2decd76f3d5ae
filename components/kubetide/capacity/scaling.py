"""The Cluster Autoscaler's scale-up, as arithmetic."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from kubetide.capacity.balancing import balance
from kubetide.capacity.expanders import best_options
from kubetide.capacity.packing import Nodes, Option, estimate, fill, share, spread
from kubetide.capacity.placement import Group, Pods, admits, can_run
from kubetide.capacity.resources import Resources

__all__ = ["Group", "Pods", "Settled", "admits", "can_run", "expendable", "laid_out", "place", "scale_up", "settle"]

DEFAULT_CUTOFF = -10
MAX_NODES_PER_SCALE_UP = 1000

Strategy = Callable[[Iterable[Nodes], Pods], tuple[list[Nodes], int]]


@dataclass(frozen=True)
class Settled:
    sizes: dict[str, int]  # every group
    pending: dict[str, int]  # only the pods of which some found no room


def expendable(priority: int, cutoff: int) -> bool:
    """No node is added for an expendable pod."""
    return priority < cutoff


def settle(
    groups: Sequence[Group], pods: Sequence[Pods], expanders: Sequence[str], cutoff: int = DEFAULT_CUTOFF
) -> Settled:
    """Places the pods on the groups' nodes, then scales up until that helps no more."""
    pending = place([Nodes(group, group.free, group.size) for group in groups if group.size], pods, spread)
    while added := scale_up(groups, [p for p in pending if not expendable(p.priority, cutoff)], expanders):
        groups = [replace(group, size=group.size + added.get(group.name, 0)) for group in groups]
        # Machines join one by one, so the scheduler fills each before it sees the next.
        pending = place([Nodes(g, g.free, added[g.name]) for g in groups if g.name in added], pending, fill)
    left: dict[str, int] = {}
    for waiting in pending:
        left[waiting.name] = left.get(waiting.name, 0) + waiting.count
    return Settled({group.name: group.size for group in groups}, left)


def place(nodes: Sequence[Nodes], pods: Iterable[Pods], strategy: Strategy = fill) -> list[Pods]:
    """The pods that find no room."""
    return laid_out(nodes, pods, strategy)[1]


def laid_out(nodes: Sequence[Nodes], pods: Iterable[Pods], strategy: Strategy) -> tuple[Sequence[Nodes], list[Pods]]:
    """The nodes afterwards, and the pods left over. Higher priorities go first, as after preemption; then the large."""
    shape = nodes[0].group.free if nodes else Resources()
    pending = []
    for batch in sorted(pods, key=lambda batch: (-batch.priority, -share(batch.requests, shape))):
        nodes, left = strategy(nodes, batch)
        if left:
            pending.append(replace(batch, count=left))
    return nodes, pending


def scale_up(
    groups: Sequence[Group], pending: Sequence[Pods], expanders: Sequence[str], limit: int = MAX_NODES_PER_SCALE_UP
) -> dict[str, int]:
    """One loop of the autoscaler: the nodes to add, by group. Where it would toss a coin, the first group wins."""
    growable = [group for group in groups if group.room]
    runnable = {group.name: {i for i, pods in enumerate(pending) if can_run(pods, group)} for group in growable}

    def twins(group: Group) -> list[Group]:
        if group.balance_key is None:
            return [group]
        return [g for g in growable if g.balance_key == group.balance_key and runnable[g.name] >= runnable[group.name]]

    # Groups of one shape that can run the same pods pack them the same way.
    estimates: dict[tuple[Resources, frozenset[int], int], Option] = {}
    options = []
    for group in growable:
        most = min(limit, sum(twin.room for twin in twins(group)))
        if (key := (group.free, frozenset(runnable[group.name]), most)) not in estimates:
            estimates[key] = estimate(group, pending, most)
        options.append(replace(estimates[key], group=group))
    best = best_options([option for option in options if option.nodes], expanders)
    return balance(twins(best[0].group), best[0].nodes) if best else {}
