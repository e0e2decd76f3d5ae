"""A workload's Deployment and Service."""

from kubetide.derive.manifests.common import (
    NAME_LABEL,
    SKIP_AWAIT,
    Manifest,
    manifest,
    placement,
    pod_controller,
    present,
    resources,
)
from kubetide.derive.names import SAFE_TO_EVICT
from kubetide.derive.pods import workload_pods
from kubetide.spec import SecretKey, Stack

BUILT_IN_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")


def _literal(text: str) -> str:
    """The kubelet expands $(NAME), and turns $$ into $, in a container's command and environment."""
    return text.replace("$", "$$") if "$(" in text or "$$" in text else text


def _variable(name: str, value: str | SecretKey) -> Manifest:
    if isinstance(value, SecretKey):
        return {"name": name, "valueFrom": {"secretKeyRef": {"name": value.secret, "key": value.key}}}
    return {"name": name, "value": _literal(value)}


def deployment(stack: Stack, name: str) -> Manifest:
    workload, pods, labels = stack.workloads[name], workload_pods(stack, name), {NAME_LABEL: name}
    container = present(
        name=name,
        image=workload.image,
        command=[_literal(word) for word in workload.command],
        env=[_variable(key, value) for key, value in sorted(workload.env.items())],
        ports=workload.port and [{"containerPort": workload.port}],
        readinessProbe=workload.port and {"tcpSocket": {"port": workload.port}},
        resources=resources(pods.requests, workload.limits.model_dump(exclude_none=True)),
        securityContext={"allowPrivilegeEscalation": False},
    )
    pod = {"securityContext": {"seccompProfile": {"type": "RuntimeDefault"}}, "containers": [container]}
    annotations = {} if workload.safe_to_evict is None else {SAFE_TO_EVICT: str(workload.safe_to_evict).lower()}
    # A scaled workload states no count, or each update would take it back from the HPA.
    count = {} if workload.scale else {"replicas": workload.fewest}
    spec = count | pod_controller(labels, pod | placement(pods), annotations)
    return manifest("apps/v1", "Deployment", name, workload.namespace, labels=labels, annotations=SKIP_AWAIT, spec=spec)


def service(stack: Stack, name: str) -> Manifest:
    workload, labels = stack.workloads[name], {NAME_LABEL: name}
    spec = {"selector": labels, "ports": [{"port": workload.port}]}
    return manifest("v1", "Service", name, workload.namespace, labels=labels, annotations=SKIP_AWAIT, spec=spec)
