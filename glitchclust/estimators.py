"""Clustering of arrays by scikit-learn's contract."""

from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_consistent_length, column_or_1d, validate_data
from threadpoolctl import threadpool_limits

from glitchclust import pipeline
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.records import NOISE
from glitchclust.config.parsing import make_config
from glitchclust.config.sections import Config
from glitchclust.grouping.claims import Examples
from glitchclust.grouping.discover import classify, discover, no_references
from glitchclust.grouping.known import learn_families
from glitchclust.grouping.labels import known_label
from glitchclust.grouping.teaching import MAX_CLASSES, UNTAUGHT, teach
from glitchclust.grouping.vectors import distinct, learn_vector_space
from glitchclust.runs.editing import label
from glitchclust.runs.run import Run

MAX_FEATURES = 100
NO_LABEL = -1
_SETTINGS = {field.name for field in fields(Config)}


class _NotFitted(GlitchclustError, NotFittedError):
    pass


class _Clusterer(ClusterMixin, BaseEstimator):
    """Every setting is a parameter: those that were given are listed, and any can be set."""

    labels_: np.ndarray
    probabilities_: np.ndarray

    def __init__(self, **settings: Any) -> None:
        self._given = list(settings)
        for name, value in settings.items():
            setattr(self, name, value)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep) | {name: getattr(self, name) for name in self._given}

    def set_params(self, **params: Any) -> Self:
        """`model__valley` is the setting `valley` of the section `model`."""
        for key, value in params.items():
            name, _, inner = key.partition("__")
            if name not in self.get_params():
                if name not in _SETTINGS:
                    raise GlitchclustError(f"Invalid parameter {name!r} for estimator {self!r}")
                self._given.append(name)
            if inner:
                section = getattr(self, name, None) or {}
                value = (section if isinstance(section, dict) else vars(section)) | {inner: value}
            setattr(self, name, value)
        return self

    def fit_predict(self, X: Any, y: ArrayLike | None = None) -> np.ndarray:
        return self.fit(X, y).labels_

    def _settings(self) -> dict[str, Any]:
        return {name: value for name, value in self.get_params().items() if value is not None}

    def _require_fitted(self) -> None:
        if not hasattr(self, "labels_"):
            raise _NotFitted("call `fit` before `predict`")


class GlitchClusterer(_Clusterer):
    """Clusters snippets: an array (n, samples) at `sample_rate`, or gwpy TimeSeries. Other keywords are settings.

    A label is the row of the family in `run_.clusters`, or -1 for noise, a skipped snippet, or one of no family.
    With `y`, the labels are those of `y`, and the families that have no example follow. `names_` has their names.
    """

    run_: Run
    names_: dict[Any, str]

    def __init__(
        self,
        sample_rate: float | None = None,
        *,
        seed: int | None = None,
        model: Any = None,
        sampler: Any = None,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.sample_rate, self.seed, self.model, self.sampler = sample_rate, seed, model, sampler

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        """`y` (n,) holds whole numbers or names, and -1 for a snippet that has no label."""
        examples, classes = _examples(X, y)
        run = pipeline.run(snippets=X, **self._settings())
        place = pd.Index(run.triggers["snippet"]).get_indexer(pd.Index(examples.rows))
        if (place >= 0).any():
            names = np.array([str(one) for one in classes], object)[examples.label]
            table = pd.DataFrame({"gps_time": run.glitches["gps_time"][place], "label": names})
            run = label(run, examples=table[place >= 0])
            if run.config.out:
                pipeline.save(run, run.config.out, overwrite=True)
        taught = {str(one) for one in classes}
        others = [name for name in run.clusters["name"] if name != NOISE and name not in taught]
        self.run_, self._labels = run, _all_labels(classes, others)
        self._names = pd.Index([*map(str, classes), *others], dtype=object)
        self.names_ = dict(zip(self._labels.tolist(), self._names, strict=False))
        self.labels_, self.probabilities_ = self._in_given_order(run)
        return self

    def predict(self, X: Any) -> np.ndarray:
        self._require_fitted()
        settings: dict[str, Any] = self._settings() | {"catalog": self.run_, "out": None, "examples": ()}
        return self._in_given_order(pipeline.classify(snippets=X, **settings))[0]

    def _settings(self) -> dict[str, Any]:
        return {"snippet_rate" if name == "sample_rate" else name: one for name, one in super()._settings().items()}

    def _in_given_order(self, run: Run) -> tuple[np.ndarray, np.ndarray]:
        count, rows = len(run.assignments) + len(run.skipped), run.triggers["snippet"]
        numbers, probabilities = np.full(count, -1), np.zeros(count)
        numbers[rows], probabilities[rows] = (
            self._names.get_indexer(pd.Index(run.cluster, dtype=object)),
            run.probability,
        )
        return self._labels[numbers], probabilities


class FeatureClusterer(_Clusterer):
    """Clusters any feature vectors (n, d) with the same sampler and joining rule. Keywords are settings.

    Labels count from 0. With `y`, they are those of `y`, and the clusters that have no example follow.
    `predict` gives -1 to a vector that fits no cluster.
    """

    def __init__(self, *, seed: int | None = None, model: Any = None, sampler: Any = None, **settings: Any) -> None:
        super().__init__(**settings)
        self.seed, self.model, self.sampler = seed, model, sampler

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """`y` (n,) holds whole numbers or names, and -1 for a vector that has no label."""
        config = make_config(**self._settings())
        config = replace(config, model=replace(config.model, noise_mass=0.0))
        array = self._checked(X, reset=True)
        examples, classes = _examples(array, y)
        rng = np.random.default_rng(config.seed)
        vectors, row = distinct(array, rng)
        with threadpool_limits(1):
            self._space = learn_vector_space(vectors, rng)
            likelihood = self._space.scales.likelihood
            seated = self._space.embed(vectors)
            found = discover(seated, likelihood, no_references(seated), config)
            parts = np.unique(found.family, return_inverse=True)[1][row]
            taught = teach(seated.take(row), likelihood, parts, examples)
            untaught = taught.label == UNTAUGHT
            others, family = np.unique(parts[untaught], return_inverse=True)
            numbers = taught.label.copy()
            numbers[untaught] = len(classes) + family
            self._known = learn_families(seated.take(row), likelihood, numbers)
            self._sizes = np.bincount(numbers)
        self._labels = _all_labels(classes, [f"F{number + 1}" for number in range(len(others))])
        self.labels_ = self._labels[numbers]
        self.probabilities_ = np.where(untaught, found.probability[row], taught.probability)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        self._require_fitted()
        points = self._space.embed(self._checked(X, reset=False))
        family, _ = classify(points, self._space.scales.likelihood, self._known, self._sizes, 0)
        return self._labels[np.maximum(known_label(family), -1)]

    def _checked(self, features: ArrayLike, reset: bool) -> np.ndarray:
        try:
            array = validate_data(self, features, reset=reset, dtype=float, ensure_all_finite=False)
        except ValueError as error:
            raise GlitchclustError(str(error)) from error
        if array.shape[1] > MAX_FEATURES:
            raise GlitchclustError(f"features must have the shape (n, 1 to {MAX_FEATURES}), not {array.shape}")
        if not np.isfinite(array).all():
            raise GlitchclustError(f"row {np.isfinite(array).all(axis=1).argmin()} of the features has a NaN or inf")
        return array


def _examples(given: Any, y: ArrayLike | None) -> tuple[Examples, np.ndarray]:
    """And the classes that they count."""
    labels = pd.Series([] if y is None else column_or_1d(y), dtype=object)
    if y is not None:
        check_consistent_length(given, labels)
    labels = labels[labels.notna() & ~labels.isin([NO_LABEL, str(NO_LABEL)])]
    codes, classes = pd.factorize(labels, sort=True)
    if len(classes) > MAX_CLASSES:
        raise GlitchclustError(f"y holds {len(classes):,} different labels; the limit is {MAX_CLASSES}")
    whole = all(not isinstance(one, str) and float(one).is_integer() for one in classes)
    return Examples(labels.index.to_numpy(), codes, np.full(len(codes), np.nan)), classes.to_numpy(
        int if whole else object
    )


def _all_labels(classes: np.ndarray, others: list[str]) -> np.ndarray:
    """The classes; then the other families, by number if the classes are numbers; and last the label of none."""
    if classes.dtype != object:
        return np.r_[classes, classes.max(initial=-1) + 1 + np.arange(len(others)), NO_LABEL]
    return np.array([*classes, *(name + "'" * (name in set(classes)) for name in others), NO_LABEL], object)
