"""The plan for a terminal."""

from collections.abc import Iterator, Sequence

from kubetide.spec import Stack
from kubetide_cli.plan.figures import Json


def _money(amount: float | None, ceiling: bool = False) -> str:
    return "no price" if amount is None else f"{'at most ' if ceiling else ''}{amount:,.2f}"


def _table(rows: Sequence[Sequence[object]]) -> Iterator[str]:
    widths = [max(len(str(cell)) for cell in column) for column in zip(*rows, strict=True)]
    for first, *rest in rows:
        yield "   ".join(
            [f"{first!s:<{widths[0]}}", *(f"{cell!s:>{width}}" for cell, width in zip(rest, widths[1:], strict=True))]
        )
    yield ""


def _nodes(stack: Stack, report: Json) -> Iterator[str]:
    both = report["steady"], report["peak"]
    rows: list[Sequence[object]] = [("Nodes", "steady", "peak")]
    for name, group in sorted(stack.node_groups.items()):
        rows.append((f"  {name} ({group.min} to {group.max})", *(state["groups"][name] for state in both)))
    rows.append(("Pending pods", *(state["pendingPods"] for state in both)))
    if any(state["pendingPlaceholders"] for state in both):
        rows.append(("Pending placeholders", *(state["pendingPlaceholders"] for state in both)))
    rows.append(("Nodes, a month", *(_money(state["monthlyCost"], state["costIsOnDemandCeiling"]) for state in both)))
    if report["steady"]["monthlyExtras"]:
        rows.append(("Control plane, NAT, disks", *(_money(sum(state["monthlyExtras"].values())) for state in both)))
    return _table(rows)


def _bursts(stack: Stack, report: Json) -> Iterator[str]:
    bursts = {name: each for name, each in report["workloads"].items() if each["burst"]}
    for name, each in bursts.items():
        waits = (
            f", {each['waitForNodes']} wait about {each['secondsToWait']} s for nodes" if each["waitForNodes"] else ""
        )
        never = f", {each['neverPlaced']} find no node within the groups' max" if each["neverPlaced"] else ""
        yield f"{name}: {each['absorbedAtOnce']} of {each['burst']} more pods start at once{waits}{never}."
    if stack.headroom:
        nodes, cost = report["headroom"]["nodes"], _money(report["headroom"]["monthlyCost"])
        yield f"The headroom takes {nodes} of the steady nodes. A month: {cost}."
    if covers := [each["headroomToCover"] for each in bursts.values() if each["headroomToCover"]]:
        yield from [
            "",
            "To start a whole burst at once, in place of the headroom that it has now:",
            "  kubetide:headroom:",
        ]
    for cover in covers:
        name, note = cover["for"], f"about {cover['moreNodes']} more nodes. A month: {_money(cover['monthlyCost'])}"
        yield f'    {name[:57]}-burst: {{for: "{name}", pods: {cover["pods"]}}}  # {note}'
    for each in report["cheaperTypes"]:
        nodes = f"{each['nodesAtPeak']} {each['instanceType']}"
        yield f"\nAt the peak, the pods of {each['group']} would fit {nodes}, for {each['saving']:.0%} less."
    yield ""


def _replay(load: Json) -> Iterator[str]:
    both = load["withHeadroom"], load["withoutHeadroom"]
    titles = {
        "podSecondsWaited": "Seconds that pods waited, in all",
        "secondsWithPodsWaiting": "Seconds with a pod waiting",
        "mostNodes": "Most nodes",
        "nodeHours": "Node-hours",
    }
    rows = [(f"  {title}", *(run[key] for run in both)) for key, title in titles.items()]
    return _table(
        [("The load, replayed", "with headroom", "without"), *rows, ("  Cost", *(_money(run["cost"]) for run in both))]
    )


def _notes(stack: Stack, report: Json) -> Iterator[str]:
    prices = report["prices"]
    if prices["nodes"]:
        yield f"Nodes: {prices['nodes']}. The rest: {prices['extras']}."
    if report["peak"]["costIsOnDemandCeiling"] or report["steady"]["costIsOnDemandCeiling"]:
        yield "Spot nodes are counted at the on-demand price, which is their ceiling."
    if prices["missing"]:
        yield f"No price is known for {', '.join(prices['missing'])}: give one with --price GROUP=PRICE."
    if stack.autoscaler.engine == "karpenter":
        yield "Karpenter is planned as if it bought each group's stated type. It may find cheaper ones."
    if stack.cluster.existing:
        yield "The existing cluster's own nodes are not counted."


def lines(stack: Stack, report: Json) -> Iterator[str]:
    yield from _nodes(stack, report)
    yield from _bursts(stack, report)
    if "load" in report:
        yield from _replay(report["load"])
    yield from _notes(stack, report)
