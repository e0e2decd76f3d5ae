"""Acting on a running sandbox as a user would, and waiting for the result."""

import time

from kubetide_sandbox.aws.account import Account
from kubetide_sandbox.store import Store


def eventually(condition, seconds=90):
    """The limit only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)
    return result


def account_of(sandbox):
    return Account(Store(sandbox.layout.cloud_state))


def nodes_of(kube, group):
    return kube.list("v1", "Node", labels=f"kubetide/group={group}")


def start_pod(kube, name, requests, **spec):
    container = {"name": "main", "image": "pause", "resources": {"requests": requests, "limits": requests}}
    kube.create(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": {"containers": [container], **spec}}
    )


def node_of(kube, pod):
    return kube.get("v1", "Pod", pod)["spec"].get("nodeName")


def changed(result):
    return {op: count for op, count in result.changes.items() if count and op != "same"}
