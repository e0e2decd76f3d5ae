"""cluster-proportional-autoscaler, for headroom that is a share of the cluster. Each entry has its own."""

from kubetide.capacity.resources import Resources
from kubetide.derive.charts.chart import Chart, image_values
from kubetide.derive.manifests.common import present, resources
from kubetide.derive.manifests.headroom import deployment_name
from kubetide.derive.names import HEADROOM_NAMESPACE, fitted
from kubetide.derive.pods import placeholder_pods
from kubetide.spec import Stack
from kubetide.spec.quantity import MIB

CHART = "cluster-proportional-autoscaler"
_REQUESTS = Resources(cpu=20, memory=32 * MIB, pods=1)


def charts(stack: Stack) -> list[Chart]:
    found = []
    for entry, headroom in sorted(stack.headroom.items()):
        if headroom.share and (pods := placeholder_pods(stack, entry)):
            cores_per_replica = round(pods.requests.cpu / 10 / headroom.share, 3)
            name = fitted("headroom-share", entry, limit=53)  # Helm's limit
            values = {
                "fullnameOverride": name,
                "config": {"linear": {"coresPerReplica": cores_per_replica, "min": 1, "max": pods.count}},
                "options": present(
                    target=f"deployment/{deployment_name(entry)}",
                    namespace=HEADROOM_NAMESPACE,
                    nodeLabels=dict(pods.selector),
                ),
                "resources": resources(_REQUESTS),
                **image_values(stack, f"registry.k8s.io/cpa/{CHART}"),
            }
            found.append(
                Chart(
                    name, CHART, "1.1.0", f"https://kubernetes-sigs.github.io/{CHART}", values=values, pods=(_REQUESTS,)
                )
            )
    return found
