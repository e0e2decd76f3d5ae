"""The Cluster Autoscaler's Kubernetes permissions.

One set serves every minor: a rule for a resource that a cluster lacks is harmless, while one missing read leaves the
autoscaler Running and waiting for its caches for ever.
"""

from typing import Any

from kubetide.derive.autoscaler import NAME, PRIORITY_CONFIG_MAP, STATUS_CONFIG_MAP

Rule = dict[str, Any]

_READ = "get list watch"
_NEEDED_SINCE = {"volumeattachments": 32, "resourceslices": 35, "resourceclaims": 35, "deviceclasses": 35}
_OPTIONAL = ("pods/status",)


def rule(api_group: str, resources: str, verbs: str, *names: str) -> Rule:
    only = {"resourceNames": list(names)} if names else {}
    return {"apiGroups": [api_group], "resources": resources.split(), "verbs": verbs.split(), **only}


def needed_by_autoscaler(minor: int) -> list[tuple[str, str, str]]:
    """Each (API group, resource, verb) that this minor cannot scale without, across the cluster."""
    return [
        (each["apiGroups"][0], resource, verb)
        for each in AUTOSCALER_CLUSTER_RULES
        for resource in each["resources"]
        if resource not in _OPTIONAL and minor >= _NEEDED_SINCE.get(resource, 0)
        for verb in each["verbs"]
        # It reads through caches, which list and watch.
        if verb != "get" or resource == "nodes"
    ]


AUTOSCALER_CLUSTER_RULES = [
    rule("", "nodes", f"{_READ} update"),
    rule("", "pods namespaces services replicationcontrollers persistentvolumes persistentvolumeclaims", _READ),
    rule("", "pods/eviction", "create"),
    rule("", "pods/status", "update"),
    rule("", "events", "create patch"),
    rule("apps", "daemonsets replicasets statefulsets", _READ),
    rule("batch", "jobs", _READ),
    rule("policy", "poddisruptionbudgets", "list watch"),
    rule("storage.k8s.io", "storageclasses csinodes csidrivers csistoragecapacities volumeattachments", _READ),
    rule("resource.k8s.io", "resourceslices resourceclaims deviceclasses", _READ),
]

# RBAC cannot limit create, list or an unnamed watch to a name.
AUTOSCALER_NAMESPACE_RULES = [
    rule("", "configmaps", "create list watch"),
    rule("", "configmaps", "get update delete watch", STATUS_CONFIG_MAP, PRIORITY_CONFIG_MAP),
    rule("coordination.k8s.io", "leases", "create"),
    rule("coordination.k8s.io", "leases", "get update", NAME),
]
