"""Declares plain manifests as Pulumi resources."""

from collections.abc import Sequence
from importlib import import_module
from typing import cast

import pulumi
import pulumi_kubernetes as k8s
from pydantic.alias_generators import to_snake

from kubetide.derive.manifests.common import Manifest


def cluster_provider(
    name: str,
    kubeconfig: pulumi.Input[str],
    identity: pulumi.Input[str],
    opts: pulumi.ResourceOptions,
    *,
    take_over: bool = False,
) -> k8s.Provider:
    """`identity` must change when the cluster is replaced, and only then: it decides if every object is made anew."""
    return k8s.Provider(
        name,
        kubeconfig=kubeconfig,
        cluster_identifier=identity,
        # Otherwise a changed ConfigMap is deleted and made again, and the autoscaler runs without it meanwhile.
        enable_config_map_mutable=True,
        upsert_existing_objects=take_over or None,
        opts=opts,
    )


def declare(
    name: str,
    manifest: Manifest,
    parent: pulumi.Resource,
    after: Sequence[pulumi.Resource] = (),
    *,
    patch: bool = False,
) -> pulumi.CustomResource:
    """With `patch` the object is created if it is missing, shared if it is there, and never deleted."""
    group, _, version = manifest["apiVersion"].rpartition("/")
    module = import_module(f"pulumi_kubernetes.{group.split('.')[0] or 'core'}.{version}")
    resource_class = getattr(module, manifest["kind"] + ("Patch" if patch else ""))
    arguments = {to_snake(key): value for key, value in manifest.items()}
    opts = pulumi.ResourceOptions(parent=parent, depends_on=list(after))
    return cast(pulumi.CustomResource, resource_class(name, opts=opts, **arguments))
