"""`kubetide:cluster`."""

from typing import Literal

from pydantic import Field

from kubetide.spec.fields import AWS, SELECTEL, Count, Distinct, Lower, Minor, Model, Name, Text, TimeOfDay


class NetworkSpec(Model):
    cidr: Name | None = Field(default=None, description="The range of the network that kubetide creates.")
    nat: Lower[Literal["per-zone", "single"]] | None = Field(
        default=None,
        json_schema_extra=AWS,
        description="A NAT gateway in each zone (the default), or one for all, which costs less.",
    )
    id: Name | None = Field(default=None, description="A network of your own, in place of a new one.")
    subnets: Distinct[Name] = Field(default=[], description="The ids of the subnets for nodes, in your own network.")


class EndpointSpec(Model):
    public: bool = Field(default=True, description="Whether the Kubernetes API can be reached from the internet.")
    allowed_cidrs: Distinct[Name] = Field(
        default=[],
        json_schema_extra=AWS,
        description="Who may reach the API. Default: anyone if it is public, else all private ranges.",
    )


class ClusterSpec(Model):
    name: Name = Field(description="The cluster's name in the cloud.")
    cloud: Lower[Literal["aws", "selectel"]] = Field(description="Where it runs.")
    version: Minor = Field(description="The Kubernetes minor version.")
    zones: Distinct[Lower[str]] = Field(
        default=[], description="Default: the region's first three on AWS, its first on Selectel."
    )
    tags: dict[Name, Text] = Field(default={}, json_schema_extra=AWS, description="Put on everything that takes tags.")
    protect: bool = Field(default=False, description="Refuse to delete or replace the cluster.")
    network: NetworkSpec = Field(default_factory=NetworkSpec)
    endpoint: EndpointSpec = Field(default_factory=EndpointSpec)
    admins: Distinct[Name] = Field(
        default=[], json_schema_extra=AWS, description="ARNs of roles and users who administer it, beside its creator."
    )
    type: Lower[Literal["basic", "high-availability", "multi-az"]] | None = Field(
        default=None,
        json_schema_extra=SELECTEL,
        description="The control plane. Default: the highly available kind that the region has.",
    )
    cni: Lower[Literal["calico", "cilium"]] = Field(
        default="calico", json_schema_extra=SELECTEL, description="The pod network."
    )
    maintenance_window: TimeOfDay | None = Field(
        default=None,
        json_schema_extra=SELECTEL,
        description="When the daily window starts, in UTC. Default: MKS chooses.",
    )
    patch_upgrades: bool | None = Field(
        default=None,
        json_schema_extra=SELECTEL,
        description="Install patches in that window. Default: on, except for `basic`.",
    )
    min_patch: Count | None = Field(
        default=None,
        json_schema_extra=SELECTEL,
        description="Upgrade now if the patch version (the 4 of 1.35.4) is below this.",
    )
    auto_repair: bool | None = Field(
        default=None, json_schema_extra=SELECTEL, description="Reinstall unhealthy nodes. Default: on."
    )

    @property
    def minor(self) -> int:
        return int(self.version.split(".")[1])
