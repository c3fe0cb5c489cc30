import numpy as np
import pytest

from lowdim.plot._branches import assign_branches, label_branches

# Node i > 0 of a complete 4-ary tree has the parent (i - 1) // 4.
TREE = np.array([(node, (node - 1) // 4) for node in range(1, 85)])
TOP_LEVEL_NODES = [-1, 1, 2, 3, 4, *np.repeat([1, 2, 3, 4], 4), *np.repeat([1, 2, 3, 4], 16)]


@pytest.mark.parametrize("form", ["child first", "parent first", "closure", "duplicates and loops"])
def test_branches_are_top_level_subtrees(form):
    ancestors = [(node, 0) for node in range(5, 85)]
    ancestors += [(node, TOP_LEVEL_NODES[node]) for node in range(21, 85)]
    pairs = {
        "child first": TREE,
        "parent first": TREE[:, ::-1],
        "closure": np.vstack([ancestors, TREE]),
        "duplicates and loops": np.vstack([TREE, TREE, [(0, 0), (7, 7)]]),
    }[form]
    assert assign_branches(pairs, 85).tolist() == TOP_LEVEL_NODES


def test_branches_descend_through_root_chain_and_dominant_subtree():
    # 86 -> 85 -> 0 is a chain. 87 is a small sibling of 0, with the children 88 and 89.
    pairs = np.vstack([TREE, [(0, 85), (85, 86), (87, 85), (88, 87), (89, 87)]])
    assert assign_branches(pairs, 90).tolist() == [*TOP_LEVEL_NODES, -1, -1, 87, 87, 87]


def test_dominant_subtree_of_leaves_stays_one_branch():
    pairs = np.array([(1, 0), (2, 0), (3, 2), *((node, 1) for node in range(4, 50))])
    assert assign_branches(pairs, 50).tolist() == [-1, 1, 2, 2] + [1] * 46


def test_branches_of_undirected_forest_are_its_trees(rng):
    cycle = np.array([(0, 1), (1, 2), (2, 0), (2, 3)])
    pairs = rng.permuted(np.vstack([cycle + offset for offset in (0, 4, 8)]), axis=1)
    assert assign_branches(pairs, 13).tolist() == [2] * 4 + [6] * 4 + [10] * 4 + [-1]
    assert assign_branches(np.empty((0, 2), int), 5).tolist() == [-1] * 5


def test_label_branches_marks_remainders():
    pairs = np.array([(1, 0), (2, 1), (3, 2), (4, 2), *((node, 1) for node in range(5, 10))])
    labels, top_nodes = label_branches(pairs, "abcdefghij")
    assert labels.tolist() == [None, "b (other)", "c", "c", "c", *["b (other)"] * 5]
    assert top_nodes == [1, 2]
