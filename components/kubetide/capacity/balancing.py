"""Splits a scale-up between similar groups."""

import heapq
from collections import Counter
from collections.abc import Sequence

from kubetide.capacity.placement import Group


def balance(groups: Sequence[Group], nodes: int) -> dict[str, int]:
    """Nodes to add by group: each goes to the smallest group that has room, and what none can take is dropped."""
    added: Counter[str] = Counter()
    smallest = sorted((group.size, index) for index, group in enumerate(groups) if group.room)
    for _ in range(min(nodes, sum(group.room for group in groups))):
        size, index = heapq.heappop(smallest)
        added[groups[index].name] += 1
        if size + 1 < groups[index].max:
            heapq.heappush(smallest, (size + 1, index))
    return dict(added)
