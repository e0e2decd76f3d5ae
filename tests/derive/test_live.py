import pytest

from kubetide.derive.live import LiveGroup, first_sizes, nodes_lost
from tests.support import stack

TWINS = {f"general@eu-central-1{letter}": size for letter, size in zip("abc", (5, 4, 1), strict=True)}


@pytest.mark.parametrize(
    ("running", "edit", "sizes", "lost"),
    [
        ({}, {}, [1], 0),
        ({"general": 7}, {"spot": True}, [7], 0),
        ({"general": 7}, {"max": 4}, [4], 3),
        ({"general": 1}, {"min": 3}, [3], 0),
        ({"general": 7}, {"perZone": True}, [3, 2, 2], 0),
        (TWINS, {}, [10], 0),
        (TWINS, {"perZone": True, "min": 6, "max": 12}, [4, 4, 2], 1),
        (TWINS, {"perZone": True, "zones": ["eu-central-1a", "eu-central-1c"]}, [5, 1], 4),
    ],
)
def test_a_new_group_starts_at_the_size_of_what_it_replaces(running, edit, sizes, lost):
    edited = stack(nodeGroups={"general": edit})
    live = [LiveGroup(name, name, (), size, "") for name, size in running.items()]
    assert list(first_sizes(edited, "general", live).values()) == sizes
    assert nodes_lost(edited, "general", live) == lost
