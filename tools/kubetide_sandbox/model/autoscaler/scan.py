"""The autoscaler's loop. It runs as soon as the scheduler rests, without waiting for --scan-interval."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from kubetide.capacity.expanders import priority_of
from kubetide.capacity.scaling import DEFAULT_CUTOFF, Group, Pods, expendable, scale_up
from kubetide.derive.command_line import Flags, seconds
from kubetide_sandbox.aws.account import Account, Cluster, ScalingGroup
from kubetide_sandbox.kube import Kube, Obj
from kubetide_sandbox.model.autoscaler.access import ServiceAccount, require_rbac, require_role
from kubetide_sandbox.model.autoscaler.discovery import discover, read_priorities
from kubetide_sandbox.model.autoscaler.flags import Stalled, is_autoscaler, read_flags
from kubetide_sandbox.model.autoscaler.templates import from_tags
from kubetide_sandbox.model.autoscaler.twins import with_balance_keys
from kubetide_sandbox.model.eks import modelled_cluster
from kubetide_sandbox.model.journal import Journal
from kubetide_sandbox.model.objects import batched, is_live, is_ready
from kubetide_sandbox.model.snapshot import Snapshot
from kubetide_sandbox.model.survey import Survey, daemons_in, live_template, obstacles, unschedulable
from kubetide_sandbox.plugins.protocol import Refused

_RETRY_SECONDS = 1.0


class Autoscaler:
    def __init__(self, kube: Kube, account: Account, journal: Journal) -> None:
        self._kube = kube
        self._account = account
        self._journal = journal
        self._annotations: dict[str, dict[str, str]] = {}  # of its service account, by the uid of its pod
        self._remembered: dict[str, Group] = {}
        self._retry_at = 0.0

    def scan(self, seen: Snapshot) -> None:
        own = [pod for pod in seen.pods if is_live(pod) and any(map(is_autoscaler, pod["spec"]["containers"]))]
        self._admit(own)
        cluster = modelled_cluster(self._account)
        if not (cluster and seen.unbound and seen.scheduler_at_rest) or time.monotonic() < self._retry_at:
            return
        try:
            if (pod := next(filter(is_ready, own), None)) is None:
                raise Stalled("no Cluster Autoscaler pod is running")
            outcome = self._scale_up(seen, cluster, pod)
        except Stalled as reason:
            outcome = f"no scale-up: {reason}"
            self._retry_at = time.monotonic() + _RETRY_SECONDS
        self._journal.note("scan", outcome)

    def _admit(self, own: Sequence[Obj]) -> None:
        """EKS gives a pod its IRSA role when the pod is created: an annotation that comes later does not reach it."""
        known, self._annotations = self._annotations, {}
        for pod in own:
            if (uid := pod["metadata"]["uid"]) not in known:
                who = self._service_account(pod)
                found = self._kube.get("v1", "ServiceAccount", who.name, who.namespace)
                known[uid] = found["metadata"].get("annotations", {}) if found else {}
                self._remembered.clear()
            self._annotations[uid] = known[uid]

    def _service_account(self, pod: Obj) -> ServiceAccount:
        return ServiceAccount(self._kube, pod["metadata"]["namespace"], pod["spec"]["serviceAccountName"])

    def _scale_up(self, seen: Snapshot, cluster: Cluster, pod: Obj) -> str:
        container = next(filter(is_autoscaler, pod["spec"]["containers"]))
        flags, who = read_flags(container, cluster.version), self._service_account(pod)
        role = require_role(self._account, cluster.name, who, self._annotations[pod["metadata"]["uid"]], flags)
        region = {each["name"]: each.get("value") for each in container.get("env", [])}.get("AWS_REGION")
        managed = discover([g for g in self._account.groups() if g.region == (region or cluster.region)], flags)
        templates = {group.name: self._template(seen, group, role) for group in managed}
        survey = Survey(seen, daemons_in(self._kube), _worth_a_node(seen, flags))
        groups = [survey.group(templates[each.name], each.desired, each.max) for each in managed]
        groups = list(with_balance_keys(groups, templates, flags))
        if not (pending := survey.without_room(groups)):
            return "the pending pods fit nodes that are there or on their way"
        denied = {g.name for g in managed if not self._account.allows(role, "autoscaling:SetDesiredCapacity", g.arn)}
        usable = self._ranked([group for group in groups if group.name not in denied], who, flags)
        if not (added := scale_up(usable, pending, flags.expanders, _limit(seen, managed, flags))):
            barred = dict.fromkeys(denied, "may not be resized by the role")
            raise Stalled("; ".join(obstacles(pods, groups, barred) for pods in pending))
        require_rbac(who, flags)
        sizes = {group.name: (group.size, group.size + added[group.name]) for group in groups if group.name in added}
        for name, (_, after) in sizes.items():
            try:
                self._account.set_desired_capacity(name, after)
            except Refused as refusal:
                raise Stalled(f"AWS refused: {refusal}") from refusal
        return "scale-up: " + ", ".join(f"{name} from {before} to {after}" for name, (before, after) in sizes.items())

    def _template(self, seen: Snapshot, group: ScalingGroup, role: str) -> Group:
        """From a live node, else from one that it remembers, else from the tags."""
        if live := live_template(seen, group.name):
            self._remembered[group.name] = live
        if group.name in self._remembered:
            return self._remembered[group.name]
        names = (group.tags.get(f"eks:{key}-name", "") for key in ("cluster", "nodegroup"))
        described = self._account.describe_nodegroup(*names)
        if described and not self._account.allows(role, "eks:DescribeNodegroup", described.arn):
            self._journal.note(group.name, f"only the tags describe {group.name}: eks:DescribeNodegroup is denied")
            described = None
        return from_tags(group, described)

    def _ranked(self, groups: list[Group], who: ServiceAccount, flags: Flags) -> list[Group]:
        if "priority" not in flags.expanders:
            return groups
        try:
            table = read_priorities(who, flags)
        except ValueError as reason:
            self._journal.note("priorities", f"the priority expander lets every group pass: {reason}")
            return groups
        return [replace(group, priority=priority_of(group.name, table)) for group in groups]


def _worth_a_node(seen: Snapshot, flags: Flags) -> list[Pods]:
    cutoff = int(flags.value("expendable-pods-priority-cutoff", str(DEFAULT_CUTOFF)))
    old_enough = time.time() - seconds(flags.value("new-pod-scale-up-delay", "0"))
    refused = batched(
        pod
        for pod in unschedulable(seen)
        if datetime.fromisoformat(pod["metadata"]["creationTimestamp"]).timestamp() <= old_enough
    )
    if not refused:
        raise Stalled("no pod is unschedulable, without a nominated node, and older than --new-pod-scale-up-delay")
    if not (wanted := [pods for pods in refused if not expendable(pods.priority, cutoff)]):
        raise Stalled(f"{refused[0].name} is expendable: its priority is below the cutoff of {cutoff}")
    return wanted


def _limit(seen: Snapshot, managed: Sequence[ScalingGroup], flags: Flags) -> int:
    limit = int(flags.value("max-nodes-per-scaleup", "1000")) or 1000
    if total := int(flags.value("max-nodes-total", "0")):
        asked_for = {name for name, machine in seen.machines.items() if any(machine.group == g.name for g in managed)}
        if (limit := min(limit, total - len(asked_for | seen.nodes.keys()))) <= 0:
            raise Stalled(f"the cluster has reached --max-nodes-total={total}")
    return limit
