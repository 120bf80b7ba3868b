"""Clustering of arrays in the manner of scikit-learn: `fit`, `predict` and `labels_`."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from glitchclust import pipeline
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.jit import start_compiler
from glitchclust.base.records import NOISE
from glitchclust.base.rows import thin
from glitchclust.config.parsing import make_config
from glitchclust.families.space import unit_prior
from glitchclust.grouping.cutting import cells
from glitchclust.grouping.discover import classify, discover, no_references
from glitchclust.grouping.known import learn_families
from glitchclust.grouping.labels import known_label
from glitchclust.mixture.points import Points
from glitchclust.runs.run import Run

MAX_FEATURES = 100
_SCALE_ROWS = 3000
_SCALE_CELL = 60


class GlitchClusterer:
    """Clusters snippets: an array (n, samples) at `sample_rate`, or gwpy TimeSeries. `options` are settings.

    A label is the row of the family in `run_.clusters`, or -1 for noise, a skipped snippet, or one of no family.
    """

    run_: Run
    labels_: np.ndarray
    probabilities_: np.ndarray

    def __init__(self, sample_rate: float | None = None, **options: Any) -> None:
        self.options = {"snippet_rate": sample_rate, **options}

    def fit(self, snippets: Any) -> Self:
        self.run_ = pipeline.run(snippets=snippets, **self.options)
        self.labels_, self.probabilities_ = self._in_given_order(self.run_)
        return self

    def fit_predict(self, snippets: Any) -> np.ndarray:
        return self.fit(snippets).labels_

    def predict(self, snippets: Any) -> np.ndarray:
        _require_fitted(self)
        options: dict[str, Any] = self.options | {"catalog": self.run_, "out": None}
        return self._in_given_order(pipeline.classify(snippets=snippets, **options))[0]

    def _in_given_order(self, run: Run) -> tuple[np.ndarray, np.ndarray]:
        count, rows = len(run.assignments) + len(run.skipped), run.triggers["snippet"]
        numbers = {name: number for number, name in enumerate(self.run_.clusters["name"]) if name != NOISE}
        labels, probabilities = np.full(count, -1), np.zeros(count)
        labels[rows], probabilities[rows] = [numbers.get(name, -1) for name in run.cluster], run.probability
        return labels, probabilities


class FeatureClusterer:
    """Clusters any feature vectors (n, d) with the same sampler and joining rule. `options` are settings.

    Labels count from 0. `predict` gives -1 to a vector that fits no cluster.
    """

    labels_: np.ndarray
    probabilities_: np.ndarray

    def __init__(self, **options: Any) -> None:
        config = make_config(**options)
        self.config = replace(config, model=replace(config.model, noise_mass=0.0))

    def fit(self, features: ArrayLike) -> Self:
        array = _checked(features)
        self._centre, self._scale = np.median(array, axis=0), _local_spread(array)
        data, self._likelihood = self._points(array), unit_prior(np.zeros(array.shape[1]))
        start_compiler()
        with threadpool_limits(1):
            found = discover(data, self._likelihood, no_references(data), self.config)
            self._known = learn_families(data, found.family)
        self.labels_, self.probabilities_ = found.family, found.probability
        return self

    def fit_predict(self, features: ArrayLike) -> np.ndarray:
        return self.fit(features).labels_

    def predict(self, features: ArrayLike) -> np.ndarray:
        _require_fitted(self)
        array = _checked(features)
        if array.shape[1] != len(self._centre):
            raise GlitchclustError(f"the vectors have {array.shape[1]} features, but were {len(self._centre)} in `fit`")
        family, _ = classify(self._points(array), self._likelihood, self._known, np.bincount(self.labels_), 0)
        return np.maximum(known_label(family), -1)

    def _points(self, array: np.ndarray) -> Points:
        return Points((array - self._centre) / self._scale, np.ones(len(array)), np.full((len(array), 1), -np.inf))


def _require_fitted(estimator: object) -> None:
    if not hasattr(estimator, "labels_"):
        raise GlitchclustError("call `fit` before `predict`")


def _checked(features: ArrayLike) -> np.ndarray:
    array = np.asarray(features, float)
    if array.ndim != 2 or not array.size or array.shape[1] > MAX_FEATURES:
        raise GlitchclustError(f"features must have the shape (n, 1 to {MAX_FEATURES}), not {array.shape}")
    if not np.isfinite(array).all():
        raise GlitchclustError(f"row {np.isfinite(array).all(axis=1).argmin()} of the features is not finite")
    return array


def _local_spread(array: np.ndarray) -> np.ndarray:
    """How much each feature (d,) varies within small cells of the data: the unit that the prior expects."""
    some = array[thin(np.arange(len(array)), _SCALE_ROWS)]
    overall = np.where(np.ptp(array, axis=0) > 0, array.std(axis=0), 1)
    labels = cells((some - some.mean(axis=0)) / overall, max(len(some) // _SCALE_CELL, round(np.sqrt(len(some) / 2))))
    spreads = [some[labels == cell].std(axis=0) for cell in range(labels.max() + 1)]
    return np.maximum(np.average(spreads, axis=0, weights=np.bincount(labels)), overall / 100)
