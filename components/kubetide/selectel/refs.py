"""What one component hands the next. Build them from your own resources to use a component alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import pulumi


@dataclass(frozen=True)
class MksSubnet:
    """A subnet for nodes, without DHCP. `ready` must hold its router interface, which the ids do not wait for."""

    network_id: pulumi.Input[str]
    subnet_id: pulumi.Input[str]
    ready: Sequence[pulumi.Resource] = ()


@dataclass(frozen=True)
class MksRef:
    """An MKS cluster. `ready` is what its node groups must wait for, such as an upgrade."""

    id: pulumi.Input[str]
    ready: Sequence[pulumi.Resource] = ()
