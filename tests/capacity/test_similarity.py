"""The resource cases have the figures of the Cluster Autoscaler's own tests (1.36)."""

import pytest

from kubetide.capacity.resources import Resources
from kubetide.capacity.similarity import NodeShape, similar, similar_by_labels


def shape(cpu=1000, memory=1000, allocatable_cpu=1000, labels=None):
    allocatable = Resources(allocatable_cpu, memory)
    return NodeShape(Resources(cpu, memory), allocatable, allocatable, labels or {})


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        (shape(), shape(cpu=1001), False),
        (shape(), shape(allocatable_cpu=999), True),
        (shape(), shape(allocatable_cpu=500), False),
        (shape(), shape(memory=986), True),
        (shape(), shape(memory=984), False),
        (shape(memory=16116152 * 1024), shape(memory=15944120 * 1024), True),
        (shape(memory=16116152 * 1024), shape(memory=16438475 * 1024), False),
    ],
)
def test_shapes_are_similar_within_the_ratios(one, other, expected):
    assert similar(one, other) == similar(other, one) == expected


def test_a_launch_template_label_keeps_twins_apart_unless_a_flag_says_otherwise():
    template = "eks.amazonaws.com/sourceLaunchTemplateId"
    a, b = (shape(labels={"topology.kubernetes.io/zone": z, template: f"lt-{z}", "pool": "web"}) for z in "ab")
    assert not similar(a, b)
    assert similar(a, b, also_ignored=[template])
    assert similar_by_labels(a, b, ["pool"])
    assert not similar_by_labels(a, b, ["pool", "absent"])
