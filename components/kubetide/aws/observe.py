"""Every question that kubetide asks of the live account.

Absence is always learnt from a list, never from an error, so a call that fails is never taken for "not there".
While the provider's own settings are unknown, a preview gets empty answers.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import pulumi
import pulumi_aws as aws

from kubetide.component import StackRefused
from kubetide.derive.iam import Account
from kubetide.derive.names import partition_of
from kubetide.spec import Finding

T = TypeVar("T")


class LiveAws:
    """Asks through the provider that `parent` has, and asks each question once."""

    def __init__(self, region: str, parent: pulumi.Resource) -> None:
        self.region = region
        self.partition = partition_of(region)
        self._options = pulumi.InvokeOptions(parent=parent)
        self._answers: dict[str, Any] = {}

    def ask(self, what: str, lookup: Callable[..., T], **arguments: Any) -> T:
        question = repr((lookup.__module__, lookup.__name__, arguments))
        if question not in self._answers:
            try:
                self._answers[question] = lookup(**arguments, opts=self._options)
            except Exception as error:  # Pulumi raises nothing more specific.
                fix = "check the id, the credentials and their permissions; if AWS is throttling, try again"
                finding = Finding.error("aws", f"cannot read {what}: {error}", fix, "unreadable")
                raise StackRefused([finding]) from None
        answer: T = self._answers[question]
        return answer

    @cached_property
    def account(self) -> Account:
        caller = self.ask("the caller's identity", aws.get_caller_identity)
        return Account(self.partition, caller.account_id or "*", self.region)

    @property
    def provider_region(self) -> str:
        return self.ask("the provider's region", aws.get_region).region or self.region

    @property
    def caller_arn(self) -> str | None:
        """The role or user, not the session."""
        if not (session := self.ask("the caller's identity", aws.get_caller_identity).arn):
            return None
        return self.ask("the caller's role", aws.iam.get_session_context, arn=session).issuer_arn

    @property
    def zone_ids(self) -> dict[str, str]:
        """The region's ordinary zones, by name: each account has its own names for them."""
        ordinary = [{"name": "opt-in-status", "values": ["opt-in-not-required"]}]
        zones = self.ask("the region's zones", aws.get_availability_zones, filters=ordinary)
        return dict(zip(zones.names or [], zones.zone_ids or [], strict=True))

    def subnet(self, subnet_id: str) -> aws.ec2.GetSubnetResult:
        return self.ask(f"the subnet {subnet_id}", aws.ec2.get_subnet, id=subnet_id)

    def cluster(self, name: str) -> aws.eks.GetClusterResult | None:
        if name not in (self.ask("the list of EKS clusters", aws.eks.get_clusters).names or []):
            return None
        return self.ask(f"the cluster {name}", aws.eks.get_cluster, name=name)

    def parameter(self, name: str) -> str:
        return self.ask(f"the public parameter {name}", aws.ssm.get_parameter, name=name).value

    def addon_version(self, addon: str, kubernetes: str) -> str:
        """EKS's default for that Kubernetes version."""
        lookup = aws.eks.get_addon_version
        return self.ask(f"the versions of {addon}", lookup, addon_name=addon, kubernetes_version=kubernetes).version
