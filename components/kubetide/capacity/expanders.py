"""The autoscaler's expanders: which of several ways to scale up wins."""

import re
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction

from kubetide.capacity.packing import Option
from kubetide.capacity.resources import Resources

Expander = Callable[[Sequence[Option]], Sequence[Option]]


def waste(option: Option) -> Fraction:
    """The unused shares of CPU and memory, added. It is measured against capacity, not what is allocatable."""
    bought = option.group.capacity * option.nodes
    used = sum((pods.requests * pods.count for pods in option.placed), Resources())
    return Fraction(bought.cpu - used.cpu, bought.cpu or 1) + Fraction(bought.memory - used.memory, bought.memory or 1)


def _lowest(score: Callable[[Option], Fraction | int]) -> Expander:
    def keep(options: Sequence[Option]) -> Sequence[Option]:
        scores = [score(option) for option in options]
        best = min(scores)
        return [option for option, scored in zip(options, scores, strict=True) if scored == best]

    return keep


def _highest_priority(options: Sequence[Option]) -> Sequence[Option]:
    # The autoscaler starts its search at -1, so a lower priority counts as none.
    best = max([-1, *(option.group.priority for option in options if option.group.priority is not None)])
    return [option for option in options if option.group.priority == best] or options


EXPANDERS: Mapping[str, Expander] = {
    "random": lambda options: options,
    "least-waste": _lowest(waste),
    "most-pods": _lowest(lambda option: -sum(pods.count for pods in option.placed)),
    "least-nodes": _lowest(lambda option: option.nodes),
    "priority": _highest_priority,
}


def best_options(options: Sequence[Option], expanders: Sequence[str]) -> Sequence[Option]:
    """The options that survive the chain. The autoscaler picks among them at random."""
    for name in expanders:
        if len(options) > 1:
            options = EXPANDERS[name](options)
    return options


def priority_of(group_name: str, priorities: Mapping[int, Sequence[str]]) -> int | None:
    """Reads the priority expander's table, whose patterns may match anywhere in the name."""
    return max(
        (priority for priority, patterns in priorities.items() if any(re.search(p, group_name) for p in patterns)),
        default=None,
    )
