"""What kubetide reads of the live project before it declares anything."""

from kubetide.checks.selectel_live import LiveGroup, LiveProject
from kubetide.component import StackRefused
from kubetide.derive.mks import OWNER_LABEL, SHAPE_LABEL
from kubetide.derive.names import GROUP_LABEL
from kubetide.selectel.client import Client
from kubetide.selectel.errors import SelectelError
from kubetide.spec import Finding, Stack


def observe(stack: Stack, owner: str) -> LiveProject:
    """Absence is learnt from a list, so a call that fails is never taken for "not there"."""
    try:
        with Client(str(stack.project_id), stack.region) as client:
            cluster = next(
                (each for each in client.clusters() if each.name.lower() == stack.cluster.name.lower()), None
            )
            return LiveProject(
                versions=client.versions(),
                free={
                    (name, each.zone): each.value - each.used
                    for name, zones in client.quotas().items()
                    for each in zones
                },
                cluster_id=cluster.id if cluster else None,
                cluster_version=cluster.kube_version if cluster else None,
                groups=[
                    LiveGroup(
                        group.labels.get(GROUP_LABEL, ""),
                        group.availability_zone,
                        group.labels.get(SHAPE_LABEL, ""),
                        len(group.nodes),
                    )
                    for group in (client.groups(cluster.id) if cluster else [])
                    if group.labels.get(OWNER_LABEL) == owner
                ],
            )
    except SelectelError as error:
        raise StackRefused([Finding.error("selectel", error.message, error.fix, "unreadable")]) from None
