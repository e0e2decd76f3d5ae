"""Workloads and their pod autoscalers."""

import pulumi

from kubetide.component import Component, refuse_errors
from kubetide.derive.manifests import hpa, workload
from kubetide.derive.manifests.common import manifest
from kubetide.kubernetes.objects import declare
from kubetide.spec import Stack


class Workloads(Component):
    """Every entry of the stack's `workloads`: its Deployment if it names an image, and its HPA if it scales."""

    def __init__(self, name: str, stack: Stack, opts: pulumi.ResourceOptions | None = None) -> None:
        refuse_errors(stack, "workloads")
        super().__init__("kubetide:kubernetes:Workloads", name, None, opts)
        used = {spec.namespace for spec in stack.workloads.values() if spec.image or spec.scale}
        # Others may keep things in these namespaces too, so they outlive the stack.
        namespaces = {
            namespace: [declare(f"{name}-{namespace}", manifest("v1", "Namespace", namespace), self, patch=True)]
            for namespace in sorted(used - set(workload.BUILT_IN_NAMESPACES))
        }
        for entry, spec in sorted(stack.workloads.items()):
            child_name, before = f"{name}-{entry}", namespaces.get(spec.namespace, [])
            if spec.image:
                before = [declare(child_name, workload.deployment(stack, entry), self, before)]
            if spec.port:
                declare(child_name, workload.service(stack, entry), self, before)
            if spec.scale:
                declare(child_name, hpa.horizontal_pod_autoscaler(entry, spec.namespace, spec.scale), self, before)
        self.register_outputs({})
