"""The providers that have a stand-in. Each is imported only in the plugin process that serves it."""

from collections.abc import Callable
from dataclasses import dataclass

from kubetide_sandbox.layout import Layout
from kubetide_sandbox.plugins.protocol import Props, StandIn


@dataclass(frozen=True)
class Plugin:
    """`is_another_target` says whether a change of configuration replaces the provider and all its resources."""

    configure: Callable[[Props], StandIn]
    is_another_target: Callable[[Props, Props], bool] = lambda olds, news: False


def _aws(layout: Layout) -> Plugin:
    from kubetide_sandbox.aws.provider import AwsProvider
    from kubetide_sandbox.store import Store

    return Plugin(lambda config: AwsProvider(Store(layout.cloud_state), config))


def _kubernetes(layout: Layout) -> Plugin:
    from kubetide_sandbox.kubernetes.config import is_another_cluster
    from kubetide_sandbox.kubernetes.helm import KubernetesWithHelm

    return Plugin(lambda config: KubernetesWithHelm(layout, config), is_another_cluster)


def _openstack(layout: Layout) -> Plugin:
    from kubetide_sandbox.selectel.openstack import OpenStackProvider, is_another_project
    from kubetide_sandbox.store import Store

    return Plugin(lambda config: OpenStackProvider(Store(layout.cloud_state), config), is_another_project)


PLUGINS: dict[str, Callable[[Layout], Plugin]] = {"aws": _aws, "kubernetes": _kubernetes, "openstack": _openstack}
