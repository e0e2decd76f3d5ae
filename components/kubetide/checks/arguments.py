"""What a program passes beside the stack, which must not contradict it."""

from collections.abc import Iterator

from kubetide.checks.live import NEW_CLUSTER_FIX
from kubetide.spec import Finding, Stack

_RULE = "arguments"
_NETWORK_TYPES = {"aws": "Subnets", "selectel": "MksSubnet"}


def network(stack: Stack, cloud: str | None) -> Iterator[Finding]:
    """`cloud` is the one that the argument's type is for."""
    spec = stack.cluster
    if cloud != spec.cloud:
        fix = f"pass a kubetide.{_NETWORK_TYPES[spec.cloud]}"
        yield Finding.error("network", f"this is no network for a cluster on {spec.cloud}", fix, _RULE)
    elif spec.network.model_fields_set:
        yield Finding.error("cluster.network", "the program passes `network` too", "remove one of the two", _RULE)
    elif spec.existing and cloud == "selectel":
        yield Finding.error("network", "an MKS cluster keeps the subnet that it has", "remove the argument", _RULE)


def subnet_zones(stack: Stack, zones: list[str]) -> Iterator[Finding]:
    if missing := sorted(set(stack.cluster.zones) - set(zones)):
        message = f"`network` has no subnet in {', '.join(missing)}"
        yield Finding.error("cluster.zones", message, "pass one, or remove the zone", _RULE)


def same_mks_subnet(made_with: object, passed: str) -> Iterator[Finding]:
    if made_with != passed:
        message = f"the cluster was made in the subnet {made_with}, and MKS cannot change that in place"
        yield Finding.error("network", message, NEW_CLUSTER_FIX, "unchangeable")


def kms_key(stack: Stack) -> Iterator[Finding]:
    if stack.cluster.cloud != "aws" or stack.cluster.existing:
        message = "only an EKS cluster that kubetide creates takes a key"
        yield Finding.error("kms_key_arn", message, "remove the argument", _RULE)
    elif stack.cluster.kms_key:
        yield Finding.error("cluster.kmsKey", "the program passes `kms_key_arn` too", "remove one of the two", _RULE)


def kubeconfig(stack: Stack) -> Iterator[Finding]:
    if not stack.cluster.existing:
        message = "a cluster that kubetide creates brings its own"
        yield Finding.error("kubeconfig", message, "remove the argument, or set cluster.existing", _RULE)


def same_cluster(stack: Stack, name: str, version: str, *, joins_by_name: bool) -> Iterator[Finding]:
    """Tags, policies, images and user data follow the stack, whatever cluster the program has passed."""
    if name != stack.cluster.name:
        effect = "its nodes could not join" if joins_by_name else "tags and policies will name the wrong one"
        message = f"the EksRef is of the cluster {name}, not {stack.cluster.name}, so {effect}"
        fix = "write that name here; without a `name` of its own, a cluster gets a random suffix from Pulumi"
        yield Finding("error" if joins_by_name else "warning", "cluster.name", message, fix, _RULE)
    if version != stack.cluster.version:
        message = f"the cluster runs {version}, but images are chosen for {stack.cluster.version}"
        yield Finding.warning("cluster.version", message, f"write {version}", _RULE)
