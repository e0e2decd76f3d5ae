"""NVIDIA's device plugin. The EKS GPU image brings the drivers, but without this no node offers its GPUs."""

from kubetide.derive.images import mirrored
from kubetide.derive.manifests.common import (
    NAME_LABEL,
    SKIP_AWAIT,
    Manifest,
    manifest,
    pod_controller,
    resources,
)
from kubetide.derive.names import ACCELERATOR_LABEL
from kubetide.derive.shapes import DEVICE_PLUGIN_REQUESTS
from kubetide.spec import Stack

NAME = "nvidia-device-plugin"
IMAGE = "nvcr.io/nvidia/k8s-device-plugin:v0.17.4"
_SOCKETS = "/var/lib/kubelet/device-plugins"


def daemon_set(stack: Stack) -> Manifest:
    labels = {NAME_LABEL: NAME}
    container = {
        "name": NAME,
        "image": mirrored(stack, IMAGE),
        "resources": resources(DEVICE_PLUGIN_REQUESTS),
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [{"name": "device-plugins", "mountPath": _SOCKETS}],
    }
    gpu_nodes = {"nodeSelectorTerms": [{"matchExpressions": [{"key": ACCELERATOR_LABEL, "operator": "Exists"}]}]}
    pod = {
        "priorityClassName": "system-node-critical",
        "automountServiceAccountToken": False,
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": gpu_nodes}},
        "tolerations": [{"operator": "Exists"}],
        "containers": [container],
        "volumes": [{"name": "device-plugins", "hostPath": {"path": _SOCKETS}}],
    }
    spec = pod_controller(labels, pod)
    return manifest("apps/v1", "DaemonSet", NAME, "kube-system", labels=labels, annotations=SKIP_AWAIT, spec=spec)
