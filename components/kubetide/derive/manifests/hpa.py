"""A workload's HorizontalPodAutoscaler."""

from kubetide.derive.manifests.common import NAME_LABEL, Manifest, manifest, present
from kubetide.spec import ScaleSpec

DEFAULT_CPU_TARGET = 80


def _direction(window: int, period: int, **limits: int) -> Manifest:
    policies = [{"type": kind, "value": value, "periodSeconds": period} for kind, value in limits.items()]
    return {"stabilizationWindowSeconds": window, "selectPolicy": "Max", "policies": policies}


PROFILES = {
    "critical": {"scaleUp": _direction(0, 15, Percent=100, Pods=4), "scaleDown": _direction(600, 60, Percent=10)},
    "thrifty": {"scaleUp": _direction(120, 60, Percent=25, Pods=1), "scaleDown": _direction(60, 15, Percent=100)},
}


def horizontal_pod_autoscaler(name: str, namespace: str, scale: ScaleSpec) -> Manifest:
    target = {"type": "Utilization", "averageUtilization": scale.cpu or DEFAULT_CPU_TARGET}
    spec = present(
        scaleTargetRef={"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
        minReplicas=scale.min,
        maxReplicas=scale.max,
        metrics=[{"type": "Resource", "resource": {"name": "cpu", "target": target}}],
        behavior=scale.profile and PROFILES[scale.profile],
    )
    return manifest("autoscaling/v2", "HorizontalPodAutoscaler", name, namespace, labels={NAME_LABEL: name}, spec=spec)
