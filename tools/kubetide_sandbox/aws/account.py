"""The stand-in account as the node and autoscaler model sees it: only what was deployed."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from kubetide_sandbox.aws import policy, scaling
from kubetide_sandbox.aws.boot import Boot, boot_of, installed_addons, managed_taints
from kubetide_sandbox.aws.cloud import Cloud
from kubetide_sandbox.aws.draining import handlers_beside
from kubetide_sandbox.aws.userdata import Taint
from kubetide_sandbox.plugins.protocol import Props, Refused
from kubetide_sandbox.store import State, Store

__all__ = ["Account", "Boot", "Cluster", "Instance", "Nodegroup", "ScalingGroup", "Taint", "Termination"]


@dataclass(frozen=True)
class Cluster:
    name: str
    region: str
    version: str
    endpoint: str
    addons: frozenset[str]


@dataclass(frozen=True)
class Instance:
    id: str
    zone: str
    type: str
    launched_at: float  # as time.time() gives it
    boot: Boot  # from the template version that it was launched with


@dataclass(frozen=True)
class ScalingGroup:
    name: str
    arn: str
    region: str
    tags: dict[str, str]
    min: int
    max: int
    desired: int
    zones: tuple[str, ...]
    instance_types: tuple[str, ...]
    managed: bool
    instances: tuple[Instance, ...]
    boot: Boot  # of the next instance; the autoscaler cannot see this


@dataclass(frozen=True)
class Nodegroup:
    """What DescribeNodegroup tells the autoscaler."""

    name: str
    arn: str
    labels: dict[str, str]
    taints: tuple[Taint, ...]
    tags: dict[str, str]
    capacity_type: str
    ami_type: str
    version: str


@dataclass(frozen=True)
class Termination:
    instance: str
    group: str
    cause: Literal["scale-in", "refresh", "deletion", "spot"]
    drained: bool


class Account:
    """Cheap to poll. A call that AWS would refuse raises `Refused`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._groups: tuple[State | None, list[ScalingGroup]] = (None, [])

    @property
    def _cloud(self) -> Cloud:
        return Cloud(self._store.read())

    def clusters(self) -> list[Cluster]:
        cloud = self._cloud
        return [
            Cluster(name, each["region"], each["version"], each["endpoint"], frozenset(installed_addons(cloud, each)))
            for name, each in sorted(cloud["cluster"].items())
        ]

    def addons(self, cluster: str) -> frozenset[str]:
        return next((each.addons for each in self.clusters() if each.name == cluster), frozenset())

    def groups(self) -> list[ScalingGroup]:
        """Every Auto Scaling group, by name, those behind managed node groups too."""
        seen, groups = self._groups
        if (state := self._store.read()) is not seen:
            cloud = Cloud(state)
            groups = [_scaling_group(cloud, group) for _, group in sorted(cloud["Auto Scaling group"].items())]
            self._groups = (state, groups)
        return list(groups)

    def group(self, name: str) -> ScalingGroup | None:
        return next((group for group in self.groups() if group.name == name), None)

    def inventory(self) -> list[str]:
        """Everything that was deployed and is still there, such as "subnet subnet-0a1b"."""
        tables = self._store.read().get("aws", {})
        return sorted(
            f"{table} {id_}" for table in tables for id_, record in tables[table].items() if "_seeded" not in record
        )

    def describe_nodegroup(self, cluster: str, name: str) -> Nodegroup | None:
        if (group := self._cloud.find("node group", clusterName=cluster, nodeGroupName=name)) is None:
            return None
        return Nodegroup(
            name=name,
            arn=group["arn"],
            labels=dict(group.get("labels", {})),
            taints=managed_taints(group),
            tags=dict(group["tagsAll"]),
            capacity_type=group["capacityType"],
            ami_type=group["amiType"],
            version=group["version"],
        )

    def set_desired_capacity(self, name: str, desired: int) -> None:
        with self._change() as cloud:
            scaling.resize(cloud, cloud.need("Auto Scaling group", name=name), desired)

    def set_bounds(self, name: str, low: int, high: int) -> None:
        """As someone does in the console. `name` is the Auto Scaling group's, for a managed group too."""
        with self._change() as cloud:
            group = cloud.need("Auto Scaling group", name=name)
            group.update(minSize=low, maxSize=high)
            if managed := cloud["node group"].get(group.get("_nodeGroup", "")):
                managed["scalingConfig"].update(minSize=low, maxSize=high)
            scaling.resize(cloud, group, min(max(group["desiredCapacity"], low), high))

    def terminate_instance(self, instance_id: str, decrement: bool = True) -> None:
        """Without `decrement` the group launches another."""
        self._take_away(instance_id, "scale-in", decrement)

    def interrupt(self, instance_id: str) -> None:
        """EC2 takes a spot instance back, and its group launches another."""
        self._take_away(instance_id, "spot", decrement=False)

    def terminations(self) -> list[Termination]:
        """Every instance that has gone, oldest first."""
        return [Termination(id_, **facts) for id_, facts in self._cloud.noted("terminations").items()]

    def size_updates(self) -> list[Props]:
        """Each UpdateNodegroupConfig, oldest first: its `group`, the `sizes` sent, and the role it was `by`."""
        return list(self._cloud.noted("updates").values())

    def set_quota(self, code: str, value: int) -> None:
        """It is reported. Only the modelled autoscaler is held to one: that for standard on-demand vCPUs."""
        with self._change() as cloud:
            cloud.note("quotas")[code] = value

    def fail(self, operation: str, code: Literal["AccessDenied", "Throttling"] = "AccessDenied") -> None:
        """Until `stop_failing`. A provider's function, such as getNodeGroup, or an SDK's, such as DescribeNodegroup."""
        with self._change() as cloud:
            cloud.note("faults")[operation] = code

    def stop_failing(self) -> None:
        with self._change() as cloud:
            cloud.note("faults").clear()

    @contextmanager
    def _change(self) -> Iterator[Cloud]:
        with self._store.transaction() as state:
            yield Cloud(state, handlers=handlers_beside(self._store))

    def _take_away(self, instance_id: str, cause: str, decrement: bool) -> None:
        with self._change() as cloud:
            for group in cloud["Auto Scaling group"].values():
                if leaving := [instance for instance in group["_instances"] if instance["id"] == instance_id]:
                    scaling.take_away(cloud, group, leaving, cause)
                    scaling.resize(cloud, group, group["desiredCapacity"] - decrement)
                    return
            raise Refused(f"ValidationError: no Auto Scaling group has the instance {instance_id}")

    def role_for_pod(
        self, cluster: str, namespace: str, service_account: str, annotations: Mapping[str, str]
    ) -> str | None:
        """The ARN of the role that a pod gets credentials for. `annotations` are its service account's."""
        cloud = self._cloud
        if (record := cloud["cluster"].get(cluster)) is None:
            return None
        # The SDK tries a web identity first, and does not fall back when that fails.
        if arn := annotations.get("eks.amazonaws.com/role-arn"):
            return arn if _web_identity_works(cloud, record, f"{namespace}:{service_account}", arn) else None
        association = cloud.find(
            "pod identity association", clusterName=cluster, namespace=namespace, serviceAccount=service_account
        )
        if association is None or "eks-pod-identity-agent" not in installed_addons(cloud, record):
            return None
        role = cloud.find("role", arn=association["roleArn"])
        context = {
            "aws:SourceArn": record["arn"],
            "aws:SourceAccount": record["arn"].split(":")[4],
            "aws:RequestTag/eks-cluster-arn": record["arn"],
            "aws:RequestTag/eks-cluster-name": cluster,
            "aws:RequestTag/kubernetes-namespace": namespace,
            "aws:RequestTag/kubernetes-service-account": service_account,
        }
        actions = ("sts:AssumeRole", "sts:TagSession")
        if role and all(policy.trusts(role, "Service", "pods.eks.amazonaws.com", each, context) for each in actions):
            return str(role["arn"])
        return None

    def allows(self, role_arn: str, action: str, resource: str = "*") -> bool:
        """Whether the role's inline policies allow it. An ASG's ARN brings that group's tags to the conditions."""
        cloud = self._cloud
        if (role := cloud.find("role", arn=role_arn)) is None:
            return False
        documents = [each["policy"] for each in cloud.where("role policy", role=role["name"])]
        tags = (cloud.find("Auto Scaling group", arn=resource) or {}).get("tags", [])
        context = {f"{p}:ResourceTag/{tag['key']}": tag["value"] for tag in tags for p in ("aws", "autoscaling")}
        return policy.permits(documents, action, resource, context)


def _web_identity_works(cloud: Cloud, cluster: Props, subject: str, role_arn: str) -> bool:
    issuer = cluster["identities"][0]["oidcs"][0]["issuer"].removeprefix("https://")
    provider, role = cloud.find("OIDC provider", url=issuer), cloud.find("role", arn=role_arn)
    if provider is None or role is None or "sts.amazonaws.com" not in provider["clientIdLists"]:
        return False
    claims = {f"{issuer}:sub": f"system:serviceaccount:{subject}", f"{issuer}:aud": "sts.amazonaws.com"}
    return policy.trusts(role, "Federated", provider["arn"], "sts:AssumeRoleWithWebIdentity", claims)


def _scaling_group(cloud: Cloud, group: Props) -> ScalingGroup:
    boots: dict[str, Boot] = {}

    def boot(template: Props | None) -> Boot:
        if (key := repr(template)) not in boots:
            boots[key] = boot_of(cloud, group, template)
        return boots[key]

    return ScalingGroup(
        name=group["name"],
        arn=group["arn"],
        region=group["region"],
        tags={tag["key"]: tag["value"] for tag in group.get("tags", [])},
        min=group["minSize"],
        max=group["maxSize"],
        desired=group["desiredCapacity"],
        zones=tuple(scaling.zones(cloud, group)),
        instance_types=tuple(scaling.instance_types(cloud, group)),
        managed="_nodeGroup" in group,
        instances=tuple(
            Instance(each["id"], each["zone"], each["type"], each["launchedAt"], boot(each["template"]))
            for each in group["_instances"]
        ),
        boot=boot(scaling.template_of(cloud, group)),
    )
