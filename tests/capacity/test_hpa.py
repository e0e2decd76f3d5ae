"""The vectors of kubernetes/kubernetes' own tests of the HorizontalPodAutoscaler."""

from collections import deque

import pytest

from kubetide.capacity.hpa import Hpa, Samples, combine, propose_per_pod


def pods(text):
    """`?` has no sample, and `u` is unready."""
    return [
        Samples(None if each == "?" else int(each.rstrip("u")), ready=not each.endswith("u")) for each in text.split()
    ]


@pytest.mark.parametrize(
    ("samples", "target", "expected"),
    [
        (pods("300 500 700"), 30, 5),
        (pods("100 300 500 250 250"), 50, 3),
        ([Samples(1010, request=900), Samples(1030), Samples(1020, request=1100)], 100, 3),
        (pods("300u 500 700"), 30, 4),
        (pods("400 500u 700u"), 30, 3),
        (pods("400 95 ? ?"), 100, 3),
        (pods("1900 ?"), 100, 2),
        (pods("100u 2000 ?"), 50, 4),
    ],
)
def test_cpu_utilisation(samples, target, expected):
    assert propose_per_pod(len(samples), samples, target, utilization=True) == expected


def test_a_target_that_is_an_amount_for_each_pod():
    assert propose_per_pod(3, pods("20000 10000 30000"), 15000, utilization=False) == 4


def test_a_failing_metric_lets_the_others_scale_up_but_not_down():
    proposal = combine(3, [propose_per_pod(3, pods("300 400 500"), 30, utilization=True), None])
    assert Hpa(2, 6).decide(0, 3, proposal) == 4
    assert combine(3, [1, None]) == combine(3, [None]) == 3


def rules(direction, period=60, window=0, **policies):
    policies = [{"type": kind, "value": value, "periodSeconds": period} for kind, value in policies.items()]
    return {direction: {"stabilizationWindowSeconds": window, "policies": policies}}


EARLIER = [(-120, 4), (-60, 5)]


@pytest.mark.parametrize(
    ("current", "proposal", "behavior", "proposals", "changes", "expected"),
    [
        (10, 50, {}, [], [], 20),
        (10, 500, rules("scaleUp", Pods=100, Percent=100), [], [], 110),
        (100, 2, rules("scaleDown", Pods=20, Percent=1), [], [], 80),
        (100, 500, rules("scaleUp", 120, Percent=200), [], [(-30, 15)], 255),
        (100, 0, rules("scaleDown", 120, Percent=50), [], [(-30, -12)], 56),
        (100, 3, rules("scaleDown", window=180, Percent=100), EARLIER, [], 5),
        (1, 7, rules("scaleUp", window=300, Pods=100), EARLIER, [], 4),
        # Not upstream's: no behavior is not the default behavior, and floats round as Go's do.
        (1, 9, None, [], [], 4),
        (1, 9, {}, [], [], 5),
        (50, 99, rules("scaleUp", Percent=10), [], [], 56),
    ],
)
def test_behavior_stabilises_and_limits(current, proposal, behavior, proposals, changes, expected):
    assert Hpa(1, 1000, behavior, deque(proposals), deque(changes)).decide(0, current, proposal) == expected
