import numpy as np
import pytest
from simulated_runs import QUICK, simulated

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


def test_bad_features_are_refused():
    with pytest.raises(GlitchclustError, match="row 1 "):
        FeatureClusterer().fit([[0.0], [np.nan]])
    with pytest.raises(GlitchclustError, match="before"):
        FeatureClusterer().predict([[0.0]])
