"""Random edits among random moves of the autoscaler: the real provider, called as the engine calls it."""

import random

from kubetide.selectel.group_provider import NodeGroupProvider

ROUNDS, SEED = 60, 1


def random_edit(rng):
    low = rng.randint(0, 4)
    edits = [
        (0.7, {"autoscaleMinNodes": low, "autoscaleMaxNodes": rng.randint(low + 1, 8)}),
        (0.3, {"labels": {"tier": rng.choice("abc")}}),
        (0.2, {"ramMb": rng.choice([4096, 8192])}),
        (0.2, {"preemptible": rng.random() < 0.5}),
    ]
    return {key: value for chance, edit in edits if rng.random() < chance for key, value in edit.items()}


def autoscale(mks, group, size):
    if size > len(group.nodes):
        mks.grow(group.id, size - len(group.nodes))
    elif size < len(group.nodes):
        mks.remove_node(group.id, *(node.id for node in group.nodes[size:]))


def test_only_the_bounds_change_a_size(mks):
    rng, provider, cluster, edits, met = random.Random(SEED), NodeGroupProvider(), mks.add_cluster().id, {}, set()
    mks.add_group(mks.group_props(cluster, "system", autoscaleMinNodes=2))
    state = mks.group_props(cluster)
    id_ = mks.add_group(state).id
    for _ in range(ROUNDS):
        group = mks.node_group(id_)
        size = rng.randint(group.min_nodes, group.max_nodes)
        autoscale(mks, group, size)
        mks.sleep(10)

        edits |= random_edit(rng)
        wanted = mks.group_props(cluster, **edits)
        low, high = wanted["autoscaleMinNodes"], wanted["autoscaleMaxNodes"]
        if (diff := provider.diff(id_, state, wanted)).replaces:
            old, id_ = id_, mks.add_group(wanted).id
            provider.delete(old, state)
            met.add("replaced")
        elif diff.changes:
            provider.update(id_, state, wanted)
            met.add("up" if size < low else "down" if size > high else "kept")
        state, group = wanted, mks.node_group(id_)
        assert (group.min_nodes, len(group.nodes), group.max_nodes) == (low, sorted([low, size, high])[1], high), edits
        assert len(mks.node_groups()) == 2
    assert met == {"replaced", "kept", "up", "down"}
