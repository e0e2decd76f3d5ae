"""The real API server validates every Kubernetes object of the corpus, and admits our pods as `restricted`."""

import os
import re
from pathlib import Path

import pytest
import yaml

from tests.judges.api_server import ApiServer, pod_template
from tests.judges.corpus import CONFIGS, stack_named
from tests.judges.resources import of_kubernetes, spoiled
from tests.support import ROOT

# Exactly the rules of `restricted` that a pod of ours breaks. docs/verification.md says why.
EXCEPTIONS = {"nvidia-device-plugin": {"restricted volume types", "runAsNonRoot != true", "seccompProfile"}}


@pytest.fixture(scope="module")
def server(bare_kube):
    return ApiServer(bare_kube)


def objects(resources):
    return [each["inputs"] for each in of_kubernetes(resources)]


def refusals(server, some):
    return [(each["kind"], each["metadata"]["name"], why) for each in some if (why := server.refusal(each))]


def broken_rules(refusal):
    if refusal is None:
        return set()
    _, violates, rules = refusal.partition('violates PodSecurity "restricted:latest": ')
    assert violates, refusal
    return set(re.sub(r" \([^()]*\)", "", rules).split(", "))


@pytest.mark.parametrize("stack", CONFIGS)
def test_every_object_passes_strict_validation(server, declared, stack):
    built_in = [each for each in objects(declared[stack]) if not server.is_custom(each)]
    assert built_in
    assert refusals(server, built_in) == []


@pytest.mark.parametrize(
    ("kind", "changes", "words"),
    [
        (":Deployment", {"spec": {"replica": 1}}, "field not declared in schema"),
        (":Deployment", {"spec": {"selector": {"matchLabels": {"a": "b"}}}}, "does not match template"),
        (":HorizontalPodAutoscaler", {"spec": {"minReplicas": 99, "maxReplicas": 3}}, "maxReplicas"),
        (":PriorityClass", {"preemptionPolicy": "never", "metadata": {"name": "wrong"}}, "Unsupported value"),
        (":Deployment", {"apiVersion": "apps/v1beta1"}, "no matches for kind"),
    ],
)
def test_the_api_server_rejects_a_wrong_object(server, declared, kind, changes, words):
    wrong = spoiled(declared["production"], kind, changes)["inputs"]
    assert not server.is_custom(wrong)
    assert words in server.refusal(wrong)


def test_our_pods_are_restricted_but_for_the_documented_exceptions(server, declared):
    seen = set()
    for stack, resources in declared.items():
        users = {("Deployment", each.namespace, name) for name, each in stack_named(stack).workloads.items()}
        for obj in filter(pod_template, objects(resources)):
            name = obj["metadata"]["name"]
            if (obj["kind"], obj["metadata"].get("namespace"), name) not in users:
                seen.add(name)
                broken = broken_rules(server.restricted_refusal(obj, objects(resources)))
                assert broken == EXCEPTIONS.get(name, set()), f"{name} in {stack}"
    assert seen >= {"cluster-autoscaler", "headroom-web-burst", *EXCEPTIONS}
    page = (ROOT / "docs" / "verification.md").read_text()
    assert [name for name in EXCEPTIONS if f"`{name}`" not in page] == []


def test_pod_security_rejects_a_pod_on_the_hosts_network(server, declared):
    wrong = spoiled(declared["production"], ":Deployment", {"spec": {"template": {"spec": {"hostNetwork": True}}}})
    refusal = server.restricted_refusal(wrong["inputs"], objects(declared["production"]))
    assert "host namespaces" in broken_rules(refusal)


def test_custom_resources_pass_their_upstream_crds(server, declared):
    custom = [each for stack in declared.values() for each in objects(stack) if server.is_custom(each)]
    if not custom:
        pytest.skip("the corpus declares no custom resource")
    if not (directories := os.environ.get("KUBETIDE_CRDS")):
        pytest.skip("upstream CRDs are not part of this project: name their directories in KUBETIDE_CRDS")
    for directory in directories.split(os.pathsep):
        server.define(Path(directory))
    assert refusals(server, custom) == []


def test_a_crd_rejects_a_wrong_custom_resource(server, tmp_path):
    schema = {"type": "object", "properties": {"size": {"type": "integer"}}}
    spec = {
        "group": "example.com",
        "scope": "Cluster",
        "names": {"kind": "Pool", "plural": "pools"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}}],
    }
    crd = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": spec}
    (tmp_path / "pools.yaml").write_text(yaml.safe_dump(crd | {"metadata": {"name": "pools.example.com"}}))
    pool = {"apiVersion": "example.com/v1", "kind": "Pool", "metadata": {"name": "a"}}

    assert server.is_custom(pool)
    assert "no matches for kind" in server.refusal(pool)
    server.define(tmp_path)
    assert server.refusal(pool | {"size": 1}) is None
    assert "field not declared in schema" in server.refusal(pool | {"sise": 1})
