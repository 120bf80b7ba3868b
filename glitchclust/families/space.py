"""The space in which glitches are clustered, taught and compared, learnt from a run's own glitches (F1, F2)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glitchclust.base.records import CONVINCING
from glitchclust.base.rows import thin
from glitchclust.mixture.likelihoods import KnownVariance, Likelihood
from glitchclust.mixture.points import Points
from glitchclust.mixture.scales import MOST_POINTS, Scales, learn_scales
from glitchclust.waveform.descriptors import NAMES
from glitchclust.waveform.landmarks import find_landmarks, landmark_features
from glitchclust.waveform.measure import Glitches

# How much each descriptor varies among like glitches. This is only a prior, worth a few dozen of a run's own.
_UNITS = {
    "log_frequency": 0.1,
    "log_bandwidth": 0.17,
    "log_duration": 0.25,  # as the time-bandwidth product
    "log_snr": 0.8,
    "frequency_skew": 0.07,
    "time_skew": 0.06,
    "frequency_peakiness": 0.2,
    "time_peakiness": 0.11,
    "chirp": 0.17,
    "arch": 0.14,
    "phase_cos": 0.085,
    "phase_sin": 1.0,
    "echo": 0.12,
    "log_extent": 0.3,
}
SEEN_BY_EYE = 4  # the first features: what a Q-scan shows at a glance, and the field's classes are drawn by
_MAP_UNIT = 0.054
_MAP_AXES = 20
_MAP_ITERATIONS = 4
_HALF_NOISE_SNR = 17.0  # at which noise adds as much variance as a family has of its own
_USUAL_VARIANCE = 2.0  # at that SNR
_FAINTEST_SNR = 7.0
_LOUDNESS_AS_SEEN = 3.0
_DOUBT = 10.0
_TEMPLATE_TOLERANCE = 0.03  # by which each coordinate of a repeating waveform may vary, at unit norm
_BLOCK = 8192

_ORDER = [NAMES.index(name) for name in _UNITS]
_LOUDNESS = NAMES.index("log_snr")


@dataclass(frozen=True)
class Space:
    """`families` sees the descriptors and the map; `templates` sees the aligned waveform in a basis of landmarks."""

    kind: str
    templates: np.ndarray  # (count, samples) the landmarks; `families` has none
    map_axes: np.ndarray  # (map size, axes) the principal axes of the maps
    scales: Scales  # of the descriptors, and then of the maps' coordinates

    @cached_property
    def likelihood(self) -> Likelihood:
        if self.kind == "templates":
            d = max(len(self.templates), 1)
            return KnownVariance(np.zeros(d), np.full(d, 1 / d))
        return self.scales.likelihood

    def features(self, glitches: Glitches) -> np.ndarray:
        """(n, features), in rough units. The glitches may be of any sample rate."""
        return _features(glitches, self.map_axes)

    def embed(self, glitches: Glitches, workers: int | None = 1) -> Points:
        """The glitches as points, with their density under the noise atom."""
        variances = noise_variances(glitches.descriptors)
        if self.kind == "templates":
            coordinates = landmark_features(glitches, self.templates, workers)
            weights = 1 / (np.maximum(glitches["snr"], _FAINTEST_SNR) ** -2 + _TEMPLATE_TOLERANCE**2)
            plain = coordinates / _TEMPLATE_TOLERANCE
            shape = plain[:, :0]
        else:
            features = self.features(glitches)
            coordinates, weights = self.scales.placed(features, variances)
            plain = features[:, : len(_UNITS)].copy()
            shape = plain[:, SEEN_BY_EYE:]
        # The features of pure noise have a distribution too, which a family must not take credit for.
        evidence = glitches["log_evidence"]
        false = self.likelihood.condition(coordinates, weights, (evidence < 0)[None])
        of_noise = false.log_density(coordinates, weights)[:, 0]
        of_any = np.logaddexp(self.likelihood.log_prior_predictive(coordinates, weights), of_noise)
        log_noise = of_any - evidence + _DOUBT * np.maximum(CONVINCING - evidence, 0)
        seen = seen_features(glitches.descriptors)
        return Points(
            coordinates, weights, log_noise[:, None], plain, seen, noise=variances / _USUAL_VARIANCE, shape=shape
        )


def learn_space(kind: str, glitches: Glitches, seed: int, templates: np.ndarray | None = None) -> Space:
    """The space of these glitches. That of `templates` begins with any that are given."""
    if templates is None:
        templates = np.zeros((0, glitches.waveforms.samples), np.float32)
    evidence = glitches["log_evidence"]
    if kind == "templates":
        templates = find_landmarks(glitches.take(np.flatnonzero(evidence > 0)), templates)
    # In order of loudness, so that the order of the input does not matter.
    real = np.argsort(-evidence, kind="stable")[: np.sum(evidence > CONVINCING)]
    some = glitches.take(thin(real, MOST_POINTS))
    rng = np.random.default_rng(seed)
    axes = _principal_axes(_unit_maps(some.maps), rng)
    return Space(kind, templates, axes, learn_scales(_features(some, axes), noise_variances(some.descriptors), rng))


def plain_features(descriptors: np.ndarray, as_seen: bool = False) -> np.ndarray:
    """The descriptors (n, d) in their rough units, with those that are SEEN_BY_EYE first.

    Most glitches crowd just above a trigger generator's threshold. So `as_seen` by those who draw classes, loudness is
    the excess over that, and counts for more.
    """
    features = descriptors[:, _ORDER]
    features[:, 2] += features[:, 0] + features[:, 1]
    # A detector's steep noise squeezes families together at low frequencies, so that end is stretched.
    features[:, 0] = -4 * np.expm1((5 - features[:, 0]) / 4)
    if as_seen:
        features[:, 3] = _LOUDNESS_AS_SEEN * np.log(np.logaddexp(np.exp(features[:, 3]) - _FAINTEST_SNR, 1))
    return features / list(_UNITS.values())


def seen_features(descriptors: np.ndarray) -> np.ndarray:
    return plain_features(descriptors, as_seen=True)[:, :SEEN_BY_EYE].copy()


def noise_variances(descriptors: np.ndarray) -> np.ndarray:
    """(F1): in proportion to the variance (n,) that each glitch's features would have, were all families as broad."""
    return 1 + (_HALF_NOISE_SNR / np.maximum(np.exp(descriptors[:, _LOUDNESS]), _FAINTEST_SNR)) ** 2


def _features(glitches: Glitches, map_axes: np.ndarray) -> np.ndarray:
    shared = min(len(map_axes), glitches.maps.shape[1])
    blocks = np.array_split(glitches.maps, len(glitches) // _BLOCK + 1)
    along = np.concatenate([_unit_maps(maps)[:, :shared] @ map_axes[:shared] for maps in blocks])
    return np.c_[plain_features(glitches.descriptors), along / _MAP_UNIT]


def _unit_maps(maps: np.ndarray) -> np.ndarray:
    values = maps.astype(np.float32)
    return values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1)


def _principal_axes(maps: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """By subspace iteration, which takes a tenth of the time of a full decomposition."""
    centred = maps - maps.sum(axis=0) / max(len(maps), 1)
    axes = rng.standard_normal((maps.shape[1], _MAP_AXES + 10), np.float32)
    for _ in range(_MAP_ITERATIONS):
        axes = np.linalg.qr(centred.T @ (centred @ axes) + 1e-6 * axes)[0]
    along = centred @ axes
    return axes @ np.linalg.eigh(along.T @ along)[1][:, : -_MAP_AXES - 1 : -1]
