import pytest

from kubetide.capacity.resources import Resources
from kubetide.capacity.scale_down import utilization

NODE = Resources(2000, 2_000_000)
POD = Resources(100, 200_000)
GPU = Resources(gpus=1)


@pytest.mark.parametrize(
    ("counted", "ignored", "expected"),
    [
        pytest.param(2, 0, 0.2, id="two pods"),
        pytest.param(2, 2, 0.25, id="DaemonSets ignored"),
        pytest.param(1 + 1, 0, 0.2, id="a DaemonSet counted"),
        pytest.param(1, 2, 0.125, id="a mirror pod and a DaemonSet ignored"),
    ],
)
def test_utilization_matches_the_autoscalers_own_vectors(counted, ignored, expected):
    assert utilization(POD * (counted + ignored), NODE, POD * ignored) == pytest.approx(expected)


def test_the_scarcer_resource_decides():
    assert utilization(Resources(1500, 200_000), NODE) == 0.75


def test_a_gpu_node_is_judged_by_its_gpus_alone():
    assert utilization(POD + GPU, NODE + GPU, gpu_node=True) == 1.0
    assert utilization(POD, NODE + GPU, gpu_node=True) == 0
    assert utilization(POD + GPU, NODE, gpu_node=True) == 0
