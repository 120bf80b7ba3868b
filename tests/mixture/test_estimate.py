from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from mixture_reference import partitions
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix

from glitchclust.mixture.estimate import adjusted_rand_index, contingency, minimise_vi


def expected_vi(labels, draws):
    mine, theirs = np.equal.outer(labels, labels), draws[:, :, None] == draws[:, None, :]
    return np.log(mine.sum(axis=1) * theirs.sum(axis=2) / (mine & theirs).sum(axis=2) ** 2).mean()


def labellings(count, n):
    return arrays(np.int64, (count, n), elements=st.integers(0, 3), fill=st.nothing())


@given(st.integers(1, 12).flatmap(lambda n: labellings(2, n)))
def test_agreement_matches_scikit_learn(pair):
    assert adjusted_rand_index(*pair - 2) == pytest.approx(adjusted_rand_score(*pair))
    np.testing.assert_array_equal(contingency(*pair - 2), contingency_matrix(*pair))


@pytest.mark.parametrize("seed", range(8))
def test_estimate_is_the_best_of_all_partitions(seed):
    rng = np.random.default_rng(seed)
    draws = np.where(rng.random((15, 7)) < 0.3, rng.integers(0, 5, (15, 7)), rng.integers(0, 3, 7))
    best = min(expected_vi(labels, draws) for labels in partitions(7))
    assert expected_vi(minimise_vi(draws), draws) == pytest.approx(best)


@given(labellings(5, 9))
def test_no_draw_move_or_merge_improves_the_estimate(draws):
    labels = minimise_vi(draws)
    clusters = range(labels.max() + 2)
    moves = [np.where(np.arange(9) == i, k, labels) for i, k in product(range(9), clusters)]
    merges = [np.where(labels == a, b, labels) for a, b in combinations(clusters, 2)]
    assert expected_vi(labels, draws) <= min(expected_vi(other, draws) for other in [*draws, *moves, *merges]) + 1e-9


def test_halves_that_each_draw_cuts_differently_are_merged():
    draws = np.random.default_rng(0).integers(0, 2, (2, 200)).repeat(3, axis=0)
    assert not minimise_vi(np.vstack([draws, np.random.default_rng(1).integers(0, 2, (6, 200))])).any()


def test_atoms_keep_their_labels_and_clusters_are_numbered_by_size():
    draws = np.array([[-3, -3, 0, 1, 1, -1], [-3, -3, 1, 0, 0, -1], [2, 2, -2, 5, 5, -1]])
    assert minimise_vi(draws).tolist() == [-3, -3, 1, 0, 0, -1]
