import os

import yaml

from kubetide_sandbox.render import render
from tests.support import Declared, sample, stack

SELECTEL = yaml.safe_load(sample("selectel").read_text())["config"]


def test_render_is_repeatable_and_uses_nothing_of_the_users_environment(monkeypatch):
    for name in ("OS_USER_DOMAIN_NAME", "OS_PASSWORD", "OS_REGION_NAME"):
        monkeypatch.setenv(name, "the-users-own")
    monkeypatch.setenv("http_proxy", "unusable://")
    before = dict(os.environ)
    resources = render(stack(SELECTEL))
    assert dict(os.environ) == before
    assert resources == render(stack(SELECTEL))
    assert "the-users-own" not in str(resources)
    assert "__provider" not in str(resources)

    declared = Declared(resources)
    ids = {receipt["inputs"]["groupId"] for receipt in declared.all("MksReceipt")}
    assert len(ids) == 2
    assert yaml.safe_load(declared.inputs("ConfigMap")["data"]["config.yaml"]).keys() == ids


def test_render_finds_the_users_network_and_any_version():
    own = {"version": "1.33", "network": {"id": "theirs", "subnets": ["their-subnet"]}}
    declared = Declared.by(stack(SELECTEL, cluster=own))
    assert declared.inputs("MksCluster")["subnetId"] == "their-subnet"
    assert not declared.all("Subnet")
