"""Spare room, held by placeholder pods."""

import pulumi

from kubetide.component import Component, refuse_errors
from kubetide.derive.manifests import headroom as manifests
from kubetide.derive.pods import placeholder_pods
from kubetide.kubernetes.objects import declare
from kubetide.spec import Stack


class Headroom(Component):
    """Every entry of the stack's `headroom`, with the namespace and the priority classes that they share."""

    def __init__(self, name: str, stack: Stack, opts: pulumi.ResourceOptions | None = None) -> None:
        refuse_errors(stack, "headroom")
        super().__init__("kubetide:kubernetes:Headroom", name, None, opts)
        namespace = declare(name, manifests.namespace(), self)
        classes = {
            priority: declare(f"{name}-minus-{-priority}", manifests.priority_class(priority), self)
            for priority in sorted({headroom.priority for headroom in stack.headroom.values()})
        }
        for entry in sorted(stack.headroom):
            if pods := placeholder_pods(stack, entry):
                declare(
                    f"{name}-{entry}",
                    manifests.deployment(stack, entry, pods),
                    self,
                    [namespace, classes[pods.priority]],
                )
        self.register_outputs({})
