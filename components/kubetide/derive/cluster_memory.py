"""What an EKS cluster remembers in its tags, for later updates to read: a program cannot see Pulumi's state."""

from collections.abc import Mapping

from kubetide.derive.subnets import vpc_cidr
from kubetide.spec import Stack

OWNER = "kubetide/owner"
CREATOR = "kubetide/creator"
NETWORK = "kubetide/network"
KMS_KEY = "kubetide/kms-key"
_ADDON = "kubetide/addon/"


def unchangeable(stack: Stack) -> dict[str, str]:
    spec = stack.cluster
    return {NETWORK: spec.network.id or vpc_cidr(stack)} | ({KMS_KEY: spec.kms_key} if spec.kms_key else {})


def creator_tag(arn: str | None) -> dict[str, str]:
    # A tag cannot hold a comma, and an ARN cannot hold a space.
    return {CREATOR: arn.replace(",", " ")} if arn else {}


def creator_in(tags: Mapping[str, str]) -> str | None:
    return tags.get(CREATOR, "").replace(" ", ",") or None


def addon_tags(kubernetes: str, versions: Mapping[str, str]) -> dict[str, str]:
    return {_ADDON + addon: f"{kubernetes} {version}" for addon, version in versions.items()}


def addon_version_in(tags: Mapping[str, str], addon: str, kubernetes: str) -> str | None:
    """The version that was chosen for this Kubernetes version, if one was."""
    chosen_for, _, version = tags.get(_ADDON + addon, "").partition(" ")
    return version if chosen_for == kubernetes else None
