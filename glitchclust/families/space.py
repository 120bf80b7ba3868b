"""The space in which glitches are clustered, and the prior on a component in it (F1, F2)."""

from dataclasses import dataclass

import numpy as np

from glitchclust.grouping.points import Dimmed, Points, thin
from glitchclust.mixture.likelihoods import KnownVariance, Likelihood, NormalInverseWishart
from glitchclust.waveform.contrasts import contrast_features, find_contrasts
from glitchclust.waveform.denoise import tile_snr
from glitchclust.waveform.descriptors import NAMES
from glitchclust.waveform.dimming import dim
from glitchclust.waveform.landmarks import find_landmarks, landmark_features
from glitchclust.waveform.measure import Glitches

# Each descriptor for a plain wavelet, and how much it is expected to vary within a component.
_PLAIN_AND_SPREAD = {
    "log_frequency": (5.0, 0.1),
    "log_bandwidth": (-2.0, 0.19),
    "log_duration": (-2.3, 0.28),  # as the time-bandwidth product
    "frequency_skew": (0.0, 0.055),
    "time_skew": (0.0, 0.055),
    "frequency_peakiness": (-0.93, 0.17),
    "time_peakiness": (-0.93, 0.17),
    "chirp": (0.0, 0.125),
    "arch": (0.0, 0.125),
    "phase_cos": (0.0, 0.06),
    "phase_sin": (0.0, 0.06),
}
_WARP = 0.25  # a detector's steep low-frequency noise squeezes families together there, so that end is stretched
_TYPICAL_SNR = 13.0  # where noise and a family's own variety scatter the descriptors equally
_FAINTEST_SNR = 7.0
_INTRICATE_VARIETY = 6.5  # how much more the most intricate shapes vary than plain ones
_INTRICATE = 3.0  # the excess log time-bandwidth product at which they get there
_CONVINCING = 5.0  # log evidence, about a tile SNR of 5.7; trigger generators report next to no real glitch below it
_DOUBT = 10.0
_FAINT_SHARE = 0.25  # this quantile of loudness is what copies are dimmed to
_LOUDER = 1.8  # and this many times louder is loud
_COPIES = 200
_SURVEYED = 2000  # for contrasts; among many more, neighbours would stand for only a corner of their family
_MEAN_STRENGTH = 0.02
_PRIOR_MEMBERS = 2.7
_TEMPLATE_TOLERANCE = 0.03  # by which each coordinate of a repeating waveform may vary, at unit norm


@dataclass(frozen=True)
class Space:
    """`families` sees descriptors and contrasts; `templates` sees the aligned waveform in a basis of landmarks."""

    kind: str
    templates: np.ndarray  # (count, samples) the landmarks, or the two templates of each contrast in turn

    def extended(self, glitches: Glitches) -> "Space":
        """This space with any further templates that these glitches call for."""
        glitches = glitches.take(np.flatnonzero(glitches["log_evidence"] > 0))
        if self.kind == "templates":
            return Space(self.kind, find_landmarks(glitches, self.templates))
        glitches = glitches.take(thin(np.argsort(-glitches["snr"], kind="stable"), _SURVEYED))
        pairs = find_contrasts(glitches, standardise(glitches.descriptors), self._pairs)
        return Space(self.kind, pairs.reshape(-1, pairs.shape[2]))

    @property
    def _pairs(self) -> np.ndarray:
        return self.templates.reshape(-1, 2, self.templates.shape[1])

    @property
    def likelihood(self) -> Likelihood:
        if self.kind == "templates":
            d = max(len(self.templates), 1)
            return KnownVariance(np.zeros(d), np.full(d, 1 / d))
        return unit_prior(np.zeros(len(NAMES) + len(self._pairs)))

    def embed(self, glitches: Glitches) -> Points:
        noise = np.maximum(glitches["snr"], _FAINTEST_SNR) ** -2
        if self.kind == "templates":
            points, weights = landmark_features(glitches, self.templates), 1 / (noise + _TEMPLATE_TOLERANCE**2)
        else:
            points = np.hstack([standardise(glitches.descriptors), contrast_features(glitches, self._pairs)])
            intricacy = np.tanh(np.maximum(_excess_area(glitches.descriptors), 0) / _INTRICATE)
            weights = 2 / (1 + _TYPICAL_SNR**2 * noise) / (1 + _INTRICATE_VARIETY * intricacy)
        # The features of pure noise have a distribution too, which a family must not take credit for.
        evidence, likelihood = glitches["log_evidence"], self.likelihood
        of_noise = likelihood.condition(points, weights, (evidence < 0)[None]).log_density(points, weights)[:, 0]
        of_any = np.logaddexp(likelihood.log_prior_predictive(points, weights), of_noise)
        return Points(points, weights, of_any - evidence + _DOUBT * np.maximum(_CONVINCING - evidence, 0))

    def dimmed(self, glitches: Glitches, low_frequency: float, seed: int) -> Dimmed:
        """Copies of loud glitches, as faint as the faint ones among these."""
        loudness = tile_snr(glitches["log_evidence"])
        faint = max(float(np.quantile(loudness, _FAINT_SHARE)), _FAINTEST_SNR)
        loud = loudness > _LOUDER * faint
        sources = thin(np.flatnonzero(loud), _COPIES)
        copies = dim(glitches.take(sources), faint, low_frequency, np.random.default_rng(seed))
        return Dimmed(loud, sources, self.embed(copies))


def unit_prior(mean: np.ndarray) -> NormalInverseWishart:
    """A weak belief that a component has unit variance along each axis."""
    d = len(mean)
    return NormalInverseWishart(mean, _MEAN_STRENGTH, d + 1 + _PRIOR_MEMBERS, _PRIOR_MEMBERS * np.eye(d))


def standardise(descriptors: np.ndarray) -> np.ndarray:
    """Descriptors as departures from a plain wavelet, in units of their spread within a component."""
    plain, spread = np.array([_PLAIN_AND_SPREAD[name] for name in NAMES]).T
    points = descriptors - plain
    points[:, NAMES.index("log_duration")] = _excess_area(descriptors)
    pitch = NAMES.index("log_frequency")
    points[:, pitch] = -np.expm1(-_WARP * points[:, pitch]) / _WARP
    return points / spread


def _excess_area(descriptors: np.ndarray) -> np.ndarray:
    """The log of the time-bandwidth product, less that of a plain wavelet."""
    factors = [NAMES.index(name) for name in ("log_frequency", "log_bandwidth", "log_duration")]
    return descriptors[:, factors].sum(axis=1) - _PLAIN_AND_SPREAD["log_duration"][0]
