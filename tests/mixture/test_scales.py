import numpy as np
import pytest
from scipy import stats

from glitchclust.mixture.scales import learn_scales

GROUP = np.arange(900) % 6
ROOT = np.array([[2, 1.6, 0, 0], [0, 1.2, 0, 0], [0, 0, 0.6, 0], [0, 0, 0, 1]])


def features_with(spread):
    """Six groups far apart, of one skewed covariance, times each point's spread squared."""
    rng = np.random.default_rng(0)
    return rng.normal(0, 40, (6, 4))[GROUP] + spread[:, None] * rng.standard_normal((900, 4)) @ ROOT


def placed(features, variances):
    return learn_scales(features, variances, np.random.default_rng(0)).placed(features, variances)


def test_the_covariance_within_groups_is_whitened_and_not_that_between_them():
    coordinates = placed(features_with(np.ones(900)), np.ones(900))[0]
    within = np.mean([np.cov(coordinates[group == GROUP].T) for group in range(6)], axis=0)
    assert np.linalg.cond(ROOT.T @ ROOT) > 15
    assert np.linalg.cond(within) < 3
    assert 0.5 < np.trace(within) / 4 < 2


def test_a_tight_group_weighs_more_than_a_loose_one():
    weights = placed(features_with(np.where(GROUP < 3, 0.5, 1.5)), np.ones(900))[1]
    assert np.median(weights[GROUP < 3]) / np.median(weights[GROUP >= 3]) == pytest.approx(9, rel=0.3)
    assert stats.gmean(weights) == pytest.approx(1, rel=0.3)


def test_known_noise_lowers_a_point_s_weight_in_proportion():
    features = features_with(np.ones(900))
    scales = learn_scales(features, np.ones(900), np.random.default_rng(0))
    usual, noisy = (scales.placed(features, np.full(900, variance))[1] for variance in (1.0, 4.0))
    np.testing.assert_allclose(usual / noisy, 4)


def test_a_new_component_is_equally_likely_anywhere_in_the_data():
    features = features_with(np.ones(900))
    scales = learn_scales(features, np.ones(900), np.random.default_rng(0))
    density = scales.likelihood.log_prior_predictive(scales.placed(features, np.ones(900))[0], np.ones(900))
    np.testing.assert_allclose(density, -scales.log_volume, atol=0.1)


@pytest.mark.parametrize("count", [0, 1, 2, 11, 40])
@pytest.mark.parametrize("spread", [0, 1])
def test_few_points_and_copies_of_one_give_usable_scales(count, spread):
    features = spread * np.random.default_rng(0).standard_normal((count, 5))
    scales = learn_scales(features, np.ones(count), np.random.default_rng(0))
    coordinates, weights = scales.placed(np.eye(5), np.ones(5))
    assert np.isfinite(scales.likelihood.log_prior_predictive(coordinates, weights)).all()
