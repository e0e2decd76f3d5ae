"""`kubetide:cluster`."""

from typing import Literal

from pydantic import Field

from kubetide.spec.fields import Distinct, Lower, Minor, Model, Name, Text


class NetworkSpec(Model):
    cidr: Name | None = Field(default=None, description="The range of the network that kubetide creates.")
    nat: Lower[Literal["per-zone", "single"]] | None = Field(
        default=None, description="AWS: a NAT gateway in each zone (the default), or one for all, which costs less."
    )
    id: Name | None = Field(default=None, description="A network of your own, in place of a new one.")
    subnets: Distinct[Name] = Field(default=[], description="The ids of the subnets for nodes, in your own network.")


class EndpointSpec(Model):
    public: bool = Field(default=True, description="Whether the Kubernetes API can be reached from the internet.")
    allowed_cidrs: Distinct[Name] = Field(
        default=[], description="AWS: who may reach the API. Default: anyone if it is public, else all private ranges."
    )


class ClusterSpec(Model):
    name: Name = Field(description="The cluster's name in the cloud.")
    cloud: Lower[Literal["aws"]] = Field(description="Where it runs.")
    version: Minor = Field(description="The Kubernetes minor version.")
    zones: Distinct[Lower[str]] = Field(default=[], description="Default on AWS: the region's first three.")
    tags: dict[Name, Text] = Field(default={}, description="AWS: put on everything that takes tags.")
    protect: bool = Field(default=False, description="Refuse to delete or replace the cluster.")
    network: NetworkSpec = Field(default_factory=NetworkSpec)
    endpoint: EndpointSpec = Field(default_factory=EndpointSpec)
    admins: Distinct[Name] = Field(
        default=[], description="AWS: ARNs of roles and users who administer it, beside its creator."
    )

    @property
    def minor(self) -> int:
        return int(self.version.split(".")[1])
