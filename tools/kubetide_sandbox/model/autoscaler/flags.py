"""The autoscaler's command line, read as strictly as the program reads it."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from kubetide.capacity.expanders import EXPANDERS
from kubetide_sandbox.kube import Obj


class Stalled(Exception):
    """Why the real autoscaler would do nothing."""


_UNITS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_SPAN = r"(\d+\.?\d*|\.\d+)(ns|us|ms|s|m|h)"
_TRUE, _FALSE = ("1", "t", "T", "true", "True", "TRUE"), ("0", "f", "F", "false", "False", "FALSE")


def seconds(text: str) -> float:
    """A Go duration."""
    if not re.fullmatch(f"0|({_SPAN})+", text):
        raise ValueError(text)
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_SPAN, text))


def _switch(text: str) -> bool:
    if text not in _TRUE + _FALSE:
        raise ValueError(text)
    return text in _TRUE


_NAMES: dict[Callable[[str], object], str] = {
    _switch: """aws-use-static-instance-list balance-similar-node-groups cordon-node-before-terminating
        daemonset-eviction-for-empty-nodes daemonset-eviction-for-occupied-nodes emit-per-nodegroup-metrics
        enable-dynamic-resource-allocation enforce-node-group-min-size ignore-daemonsets-utilization
        ignore-mirror-pods-utilization leader-elect logtostderr node-autoprovisioning-enabled parallel-drain
        scale-down-delay-type-local scale-down-enabled scale-up-from-zero skip-nodes-with-custom-controller-pods
        skip-nodes-with-local-storage skip-nodes-with-system-pods write-status-configmap""",
    seconds: """blocking-system-pod-distruption-timeout initial-node-group-backoff-duration
        leader-elect-lease-duration leader-elect-renew-deadline leader-elect-retry-period max-failing-time
        max-inactivity max-node-group-backoff-duration max-node-provision-time new-pod-scale-up-delay
        node-group-backoff-reset-timeout scale-down-delay-after-add scale-down-delay-after-delete
        scale-down-delay-after-failure scale-down-unneeded-time scale-down-unready-time scan-interval
        unremovable-node-recheck-timeout""",
    int: """expendable-pods-priority-cutoff max-autoprovisioned-node-group-count max-drain-parallelism
        max-empty-bulk-delete max-graceful-termination-sec max-nodes-per-scaleup max-nodes-total
        max-scale-down-parallelism ok-total-unready-count v""",
    float: """max-allocatable-difference-ratio max-free-difference-ratio max-total-unready-percentage
        memory-difference-ratio scale-down-gpu-utilization-threshold scale-down-utilization-threshold""",
    str: """address balancing-ignore-label balancing-label cloud-provider cluster-name cores-total
        drain-priority-config expander ignore-taint leader-elect-resource-lock leader-elect-resource-name
        logging-format memory-total namespace node-group-auto-discovery nodes startup-taint
        status-config-map-name status-taint stderrthreshold""",
}
_TYPES = {name: parse for parse, names in _NAMES.items() for name in names.split()}
# The minors that know a flag, where not all do.
_MINORS = {
    "blocking-system-pod-distruption-timeout": range(33, 1000),
    "enable-dynamic-resource-allocation": range(32, 1000),
    "max-autoprovisioned-node-group-count": range(33),
    "max-empty-bulk-delete": range(33),
    "node-autoprovisioning-enabled": range(33),
    "parallel-drain": range(32),
}


@dataclass(frozen=True)
class Flags:
    minor: int
    given: dict[str, list[str]]

    def every(self, name: str) -> list[str]:
        return self.given.get(name, [])

    def value(self, name: str, default: str) -> str:
        return self.given.get(name, [default])[-1]

    def on(self, name: str, default: bool = False) -> bool:
        return _switch(self.value(name, str(default)))

    @property
    def namespace(self) -> str:
        return self.value("namespace", "kube-system")

    @property
    def expanders(self) -> list[str]:
        return self.value("expander", "least-waste" if self.minor >= 33 else "random").split(",")


def is_autoscaler(container: Obj) -> bool:
    return "/cluster-autoscaler:" in container["image"] or _runs_the_binary(container)


def _runs_the_binary(container: Obj) -> bool:
    # The image has no entrypoint, so `args` alone would be taken for the command.
    return _words(container)[:1] in (["/cluster-autoscaler"], ["./cluster-autoscaler"])


def _words(container: Obj) -> list[str]:
    return [*container.get("command", []), *container.get("args", [])]


def read_flags(container: Obj, cluster_version: str) -> Flags:
    """Raises Stalled where the program would exit. An image whose tag tells no minor is taken for the cluster's."""
    if not _runs_the_binary(container):
        raise Stalled("its container cannot start: the command must begin with /cluster-autoscaler")
    tag = re.search(r":v1\.(\d+)\.", container["image"])
    flags = Flags(int(tag[1] if tag else cluster_version.split(".")[1]), {})
    words = iter(_words(container)[1:])
    for word in words:
        name, equals, value = ("--v" + word[2:] if word[:2] == "-v" else word).removeprefix("--").partition("=")
        if name not in _TYPES or flags.minor not in _MINORS.get(name, [flags.minor]):
            raise Stalled(f"it exits at start: {word} is not among the flags that the model knows for 1.{flags.minor}")
        if not equals:
            value = "true" if _TYPES[name] is _switch else next(words, "")
        try:
            _TYPES[name](value)
        except ValueError:
            raise Stalled(f"it exits at start: {value!r} is no value for --{name}") from None
        flags.given.setdefault(name, []).append(value)
    if reason := _conflict(flags):
        raise Stalled(f"it exits at start: {reason}")
    return flags


def _conflict(flags: Flags) -> str | None:
    chain = flags.expanders
    if flags.value("cloud-provider", "") != "aws":
        return "--cloud-provider is not aws"
    if unusable := [name for name in chain if name not in EXPANDERS]:
        return f"the expander {unusable[0]} is not available on AWS"
    if len(set(chain)) < len(chain) or "random" in chain[:-1]:
        return "an expander is repeated, or follows random"
    if flags.every("balancing-label") and flags.every("balancing-ignore-label"):
        return "--balancing-label and --balancing-ignore-label exclude each other"
    if flags.every("drain-priority-config") and flags.every("max-graceful-termination-sec"):
        return "--drain-priority-config and --max-graceful-termination-sec exclude each other"
    if flags.minor >= 35 and not flags.on("enable-dynamic-resource-allocation", default=True):
        return "--enable-dynamic-resource-allocation cannot be false"
    return None
