import pytest

from kubetide.spec import StackError, load_stack
from kubetide.spec.quantity import format_bytes, parse_quantity, to_bytes, to_millicores
from tests.support import sample

BURST = sample("burst").read_text()


def load(tmp_path, text):
    path = tmp_path / "Pulumi.test.yaml"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_stack(path)


@pytest.mark.parametrize("written", ["1.30", "1.3", '"1.30"', '"1.3"', "v1.30", '" 1.30 "'])
def test_an_unquoted_1_30_is_never_another_version(tmp_path, written):
    assert load(tmp_path, BURST.replace('"1.35"', written)).cluster.version == "1.30"


@pytest.mark.parametrize(
    "text",
    [
        BURST.replace("\n", "\r\n"),
        "\ufeff" + BURST,
        BURST.encode("utf-16"),
        "---\n" + BURST + "encryptionsalt: v1:abc\n",
        BURST.replace("min: 3", 'min: "3"'),
        BURST.replace("[t3.medium]", "T3.Medium"),
        BURST.replace("cloud: aws", 'cloud: " AWS"'),
        BURST.replace("cpu: 500m", "cpu: 0.5").replace("512Mi", "0.5Gi"),
        BURST + "  kubetide:autoscaler:\n",
        BURST.replace("min: 3", "<<: [{min: 3}, {min: 9, max: 1}]\n      labels:"),
        BURST.replace("min: 15", "min: &n 15").replace("pods: 15", "pods: *n"),
    ],
    ids=range(11),
)
def test_other_spellings_give_the_same_stack(tmp_path, text):
    assert load(tmp_path, text) == load_stack(sample("burst"))


def test_label_values_are_read_as_pulumi_reads_them(tmp_path):
    labels = "labels: {a: yes, b: off, c: True, d: 7, e: 2026-01-02}\n      min: 3"
    group = load(tmp_path, BURST.replace("min: 3", labels)).node_groups["general"]
    assert group.labels == {"a": "yes", "b": "off", "c": "true", "d": "7", "e": "2026-01-02"}


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (BURST.replace("      min: 3", "\tmin: 3"), "yaml:11: YAML does not allow a tab"),
        (BURST.replace("min: 3", "min: 3\n      min: 4"), "yaml:12: the key min is there twice"),
        (BURST.replace("min: 3", "min: 010"), "octal number 8"),
        (BURST.replace("min: 3", "min: true"), "true is not a number"),
        (BURST.replace("min: 3", "labels: {v: 1.10}\n      min: 3"), "put it in quotes"),
        (BURST.replace("512Mi", "512m"), "write 512Mi"),
        (BURST.replace("512Mi", "512"), "without a unit means bytes"),
        (BURST.replace("512Mi", "512MB"), "write it like 512Mi"),
        (BURST.replace("500m", "0,5"), "decimal comma"),
        (BURST.replace('"1.35"', "1.35.2"), "the minor alone"),
        (BURST.replace("instanceTypes", "instance_types"), "did you mean instanceTypes?"),
        (BURST.replace("kubetide:headroom", "kubetide:headrom"), "did you mean kubetide:headroom?"),
        (BURST.replace("kubetide:headroom", "kubtide:headroom"), "did you mean kubetide:headroom?"),
        (BURST.replace("  kubetide:headroom", "kubetide:headroom"), "indent it under"),
        (BURST.replace("  aws:region: ap-northeast-2\n", ""), "aws:region is missing"),
        (BURST.replace("cpu: 500m", "cpu: 500m\n      env: {A: {secure: 'v1:abc'}}"), "Pulumi secret"),
        (BURST + "---\nconfig: {}\n", "only the first YAML document"),
        (BURST.replace("min: 3", "min:\xa03"), "yaml:11: YAML takes a no-break space"),
        ("", "no `config` map"),
        (b"config: {a: \xe9}", "not in UTF-8"),
        ("config: " + "[" * 40 + "]" * 40, "nested too deeply"),
        (LAUGHS, "larger than 100 KiB"),
        (BURST + "#" * 2**20, "larger than 1 MiB"),
    ],
    ids=range(23),
)
def test_a_malformed_file_gets_one_message_with_the_cause(tmp_path, text, said):
    with pytest.raises(StackError) as refusal:
        load(tmp_path, text)
    assert len(refusal.value.findings) == 1
    assert said in str(refusal.value)


def test_quantities_are_read_as_kubernetes_reads_them():
    assert [to_millicores(text) for text in ("2", "0.1", "250m", "100u")] == [2000, 100, 250, 1]
    assert {to_bytes(text) for text in ("129e6", "129M", "129000k")} == {129_000_000}
    assert format_bytes(to_bytes("1.5Gi")) == "1536Mi"
    with pytest.raises(ValueError, match="not a Kubernetes quantity"):
        parse_quantity("1K")
