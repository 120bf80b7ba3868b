import pickle

import numpy as np
import pytest
from simulated_runs import QUICK, simulated
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

from glitchclust import FeatureClusterer, GlitchClusterer, GlitchclustError
from glitchclust.scoring import scores


def test_snippets_are_labelled_in_the_order_given():
    samples, truth = simulated("demo", 300)
    samples = samples.copy()
    samples[7] = np.nan
    model = GlitchClusterer(4096, sampler=QUICK["sampler"]).fit(samples)
    assert scores(truth, model.labels_)["misplaced"] <= 0.03
    assert model.labels_[7] == -1
    assert (model.labels_[truth == "noise"] == -1).mean() > 0.9
    assert np.mean(model.predict(samples[::-1])[::-1] == model.labels_) >= 0.98


@pytest.mark.parametrize("count", [150, 10_000])
def test_feature_vectors_on_any_scale(count):
    rng = np.random.default_rng(0)
    truth = rng.integers(5, size=count)
    features = (rng.normal(0, 5, (5, 6))[truth] + rng.standard_normal((count, 6))) * np.geomspace(1e-6, 1e6, 6)
    model = FeatureClusterer(sampler=QUICK["sampler"]).fit(features)
    assert scores(truth, model.labels_)["misplaced"] <= 0.01
    assert 0 < model.probabilities_.min() <= model.probabilities_.max() <= 1
    assert np.mean(model.predict(features) == model.labels_) >= 0.99
    assert model.predict(features[:1] * 100).tolist() == [-1]


def test_a_hundred_features():
    features, truth = make_blobs(400, 100, centers=4, random_state=0)
    assert scores(truth, FeatureClusterer(sampler=QUICK["sampler"]).fit_predict(features))["misplaced"] <= 0.02


def test_bad_features_are_refused():
    with pytest.raises(GlitchclustError, match="row 1 "):
        FeatureClusterer().fit([[0.0], [np.nan]])
    with pytest.raises(GlitchclustError, match="before"):
        FeatureClusterer().predict([[0.0]])


@parametrize_with_checks([FeatureClusterer(sampler={"sweeps": 8, "max_sweeps": 8, "chains": 2})])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_estimator_cloneable,
        estimator_checks.check_estimator_repr,
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
        estimator_checks.check_do_not_raise_errors_in_init_or_set_params,
        estimator_checks.check_estimators_unfitted,
    ],
)
def test_the_checks_that_need_no_snippets(check):
    check("GlitchClusterer", GlitchClusterer(4096))


def test_any_setting_is_a_parameter():
    model = clone(GlitchClusterer(4096, min_snr=8).set_params(max_snr=50, model__valley=2))
    assert model.get_params().items() >= {"min_snr": 8, "max_snr": 50, "model": {"valley": 2}}.items()
    with pytest.raises(ValueError, match="Invalid parameter"):
        model.set_params(sede=1)


def test_a_few_labels_divide_one_cluster_and_leave_another_to_be_found():
    rng = np.random.default_rng(0)
    features = rng.standard_normal((900, 3))
    features[600:] += 12
    truth = np.r_[np.where(features[:600, 1] > 0, 7, 3), np.full(300, 8)]
    y = np.where(np.arange(900) < 40, truth, -1)
    model = make_pipeline(StandardScaler(), FeatureClusterer(sampler=QUICK["sampler"]))
    assert np.mean(model.fit_predict(features, y) == truth) > 0.88
    assert np.mean(model.predict(features) == truth) > 0.88


def test_snippets_take_labels_and_the_model_pickles():
    samples, truth = simulated("demo", 300)
    y = np.full(len(truth), -1, object)
    for name in set(truth) - {"noise"}:
        y[np.flatnonzero(truth == name)[:2]] = name
    model = pickle.loads(pickle.dumps(GlitchClusterer(4096, sampler=QUICK["sampler"]).fit(samples, y)))
    for labels in model.labels_, model.predict(samples):
        assert np.mean((labels == truth)[truth != "noise"]) > 0.95


def three_blobs(count=150, seed=0):
    truth = np.arange(count) % 3
    return 11 * np.eye(3)[truth] / np.sqrt(2) + np.random.default_rng(seed).standard_normal((count, 3)), truth


SPOILT = {
    "as they are": lambda features, rng: features,
    "a wild row": lambda features, rng: np.r_[np.full((1, 3), 1e6), features[1:]],
    "a wild value": lambda features, rng: np.r_[[[0, -1e12, 0]], features[1:]],
    "rounded": lambda features, rng: features.round(),
    "coarsely rounded": lambda features, rng: 2 * (features / 2).round(),
    "one column rounded": lambda features, rng: np.c_[features[:, :1].round(), features[:, 1:]],
    "five times each": lambda features, rng: np.tile(features, (5, 1)),
    "rounded and five times each": lambda features, rng: np.tile(features.round(), (5, 1)),
    "a constant column": lambda features, rng: np.c_[features, np.ones(len(features))],
    "a column twice": lambda features, rng: np.c_[features, features[:, 0]],
    "10 columns of noise": lambda features, rng: np.c_[features, rng.standard_normal((len(features), 10))],
    "97 columns of noise": lambda features, rng: np.c_[features, rng.standard_normal((len(features), 97))],
}


@pytest.mark.parametrize("spoil", SPOILT)
def test_three_blobs_far_apart_are_three_clusters(spoil):
    features, truth = three_blobs()
    features = SPOILT[spoil](features, np.random.default_rng(1))
    model = FeatureClusterer(workers=1).fit(features)
    assert scores(np.resize(truth, len(features)), model.labels_)["misplaced"] <= 0.01
    assert np.mean(model.predict(features) == model.labels_) >= 0.98
