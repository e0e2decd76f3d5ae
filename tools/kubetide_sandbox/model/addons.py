"""EKS add-ons, as objects that take the same room on the nodes as the real ones."""

from dataclasses import replace

from kubetide.capacity.aws_nodes import AWS_NODE_POD, COREDNS_POD, COREDNS_REPLICAS, KUBE_PROXY_POD
from kubetide.capacity.resources import Resources
from kubetide_sandbox.kube import Kube, Obj
from kubetide_sandbox.model.objects import name_of, quantities_of
from kubetide_sandbox.model.snapshot import Snapshot


def _controller(kind: str, name: str, requests: Resources, pod: Obj, **spec: object) -> Obj:
    labels = {"k8s-app": name}
    resources = {"requests": quantities_of(replace(requests, pods=0))}
    container = {"name": name, "image": f"sandbox.invalid/{name}", "resources": resources}
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container], **pod}}
    return {
        "apiVersion": "apps/v1",
        "kind": kind,
        "metadata": {"name": name, "namespace": "kube-system"},
        "spec": {"selector": {"matchLabels": labels}, "template": template, **spec},
    }


_ON_EVERY_NODE = {"priorityClassName": "system-node-critical", "tolerations": [{"operator": "Exists"}]}
_APART = {"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"k8s-app": "coredns"}}}
_DNS = {
    "priorityClassName": "system-cluster-critical",
    "tolerations": [{"key": "CriticalAddonsOnly", "operator": "Exists"}],
    "affinity": {
        "podAntiAffinity": {
            "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": _APART}]
        }
    },
}
_OBJECTS = {
    "vpc-cni": _controller("DaemonSet", "aws-node", AWS_NODE_POD, _ON_EVERY_NODE),
    "kube-proxy": _controller("DaemonSet", "kube-proxy", KUBE_PROXY_POD, _ON_EVERY_NODE),
    "eks-pod-identity-agent": _controller("DaemonSet", "eks-pod-identity-agent", Resources(), _ON_EVERY_NODE),
    "coredns": _controller("Deployment", "coredns", COREDNS_POD, _DNS, replicas=COREDNS_REPLICAS),
}


class Addons:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._installed: set[str] = set()

    def install(self, seen: Snapshot) -> None:
        wanted = _OBJECTS.keys() & (seen.cluster.addons if seen.cluster else ())
        for addon in sorted(self._installed - wanted):
            self._kube.delete("apps/v1", _OBJECTS[addon]["kind"], name_of(_OBJECTS[addon]), "kube-system")
            self._installed.remove(addon)
        for addon in sorted(wanted - self._installed):
            # On AWS this add-on follows the first node group, whose creation lasts until its nodes are Ready.
            if addon != "coredns" or seen.ready_nodes:
                self._kube.apply(_OBJECTS[addon], manager="eks", force=True)
                self._installed.add(addon)
