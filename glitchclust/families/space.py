"""The space in which glitches are clustered, each glitch's noise in it, and the prior on a component (F1, F2)."""

from dataclasses import dataclass

import numpy as np

from glitchclust.base.records import CONVINCING
from glitchclust.mixture.likelihoods import KnownVariance, Likelihood, NormalInverseWishart
from glitchclust.mixture.points import Points
from glitchclust.waveform.descriptors import NAMES
from glitchclust.waveform.landmarks import find_landmarks, landmark_features
from glitchclust.waveform.measure import Glitches

# Each descriptor for a plain wavelet, and its unit: how much it varies among like glitches of typical SNR.
_PLAIN_AND_UNIT = {
    "log_frequency": (5.0, 0.1),
    "log_bandwidth": (-2.0, 0.17),
    "log_duration": (-2.3, 0.25),  # as the time-bandwidth product
    "frequency_skew": (0.0, 0.07),
    "time_skew": (0.0, 0.06),
    "frequency_peakiness": (-0.93, 0.2),
    "time_peakiness": (-0.93, 0.11),
    "chirp": (0.0, 0.17),
    "arch": (0.0, 0.14),
    "phase_cos": (0.0, 0.085),
    "phase_sin": (0.0, 1.0),  # time_skew says much the same, and a real family varies widely in it
    "echo": (0.0, 0.12),
    "log_extent": (-2.65, 0.3),
    "log_snr": (3.0, 0.8),  # the scatter of a power law
}
_WARP = 0.25  # a detector's steep low-frequency noise squeezes families together there, so that end is stretched
_TYPICAL_SNR = 13.0
_FAINTEST_SNR = 7.0
_VARIETY = 0.6  # the variance that remains among loud glitches, against that which noise adds at the typical SNR
_INTRICATE_VARIETY = 6.5  # how much more the most intricate shapes vary than plain ones
_INTRICATE = 3.0  # the excess log time-bandwidth product at which they get there
_PITCH_NOISE = 0.5  # of the bandwidth, at the typical SNR: a narrow ring's frequency is known well
_RIPPLE = 0.015  # added to that bandwidth: denoising draws a frequency towards those of the tiles
_LOUDNESS_NOISE = 0.42  # in log SNR; families' ranges of loudness have no sharper edge than this
_DOUBT = 10.0
_MEAN_STRENGTH = 0.02
_PRIOR_MEMBERS = 2.7
_TEMPLATE_TOLERANCE = 0.03  # by which each coordinate of a repeating waveform may vary, at unit norm

_PITCH, _BANDWIDTH, _AREA, _LOUDNESS = map(NAMES.index, ("log_frequency", "log_bandwidth", "log_duration", "log_snr"))


@dataclass(frozen=True)
class Space:
    """`families` sees the descriptors; `templates` sees the aligned waveform in a basis of landmarks."""

    kind: str
    templates: np.ndarray  # (count, samples) the landmarks; `families` has none

    def extended(self, glitches: Glitches) -> "Space":
        """This space with any further landmarks that these glitches call for."""
        if self.kind != "templates":
            return self
        real = glitches.take(np.flatnonzero(glitches["log_evidence"] > 0))
        return Space(self.kind, find_landmarks(real, self.templates))

    @property
    def likelihood(self) -> Likelihood:
        if self.kind == "templates":
            d = max(len(self.templates), 1)
            return KnownVariance(np.zeros(d), np.full(d, 1 / d))
        return unit_prior(np.zeros(len(NAMES)))

    def embed(self, glitches: Glitches, workers: int | None = 1) -> Points:
        """The glitches as points, with their density under the noise atom."""
        if self.kind == "templates":
            coordinates = landmark_features(glitches, self.templates, workers)
            weights = 1 / (np.maximum(glitches["snr"], _FAINTEST_SNR) ** -2 + _TEMPLATE_TOLERANCE**2)
            variances = np.ones_like(coordinates) / weights[:, None]
        else:
            coordinates, (weights, variances) = standardise(glitches.descriptors), _own_noise(glitches.descriptors)
        # The features of pure noise have a distribution too, which a family must not take credit for.
        evidence, likelihood = glitches["log_evidence"], self.likelihood
        of_noise = likelihood.condition(coordinates, weights, (evidence < 0)[None]).log_density(coordinates, weights)
        of_any = np.logaddexp(likelihood.log_prior_predictive(coordinates, weights), of_noise[:, 0])
        log_noise = of_any - evidence + _DOUBT * np.maximum(CONVINCING - evidence, 0)
        return Points(coordinates, weights, log_noise[:, None], variances)


def unit_prior(mean: np.ndarray) -> NormalInverseWishart:
    """A weak belief that a component has unit variance along each axis."""
    d = len(mean)
    return NormalInverseWishart(mean, _MEAN_STRENGTH, d + 1 + _PRIOR_MEMBERS, _PRIOR_MEMBERS * np.eye(d))


def standardise(descriptors: np.ndarray) -> np.ndarray:
    """Descriptors as departures from a plain wavelet, in their units."""
    plain, unit = np.array([_PLAIN_AND_UNIT[name] for name in NAMES]).T
    coordinates = descriptors - plain
    coordinates[:, _AREA] = _excess_area(descriptors)
    coordinates[:, _PITCH] = -np.expm1(-_WARP * coordinates[:, _PITCH]) / _WARP
    return coordinates / unit


def _own_noise(descriptors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each glitch's precision (n,), and the variance (n, d) of each of its coordinates (F1)."""
    snr = np.maximum(np.exp(descriptors[:, _LOUDNESS]), _FAINTEST_SNR)
    intricacy = np.tanh(np.maximum(_excess_area(descriptors), 0) / _INTRICATE)
    variance = (_VARIETY + (_TYPICAL_SNR / snr) ** 2) / (_VARIETY + 1) * (1 + _INTRICATE_VARIETY * intricacy)
    variances = np.repeat(variance[:, None], len(NAMES), axis=1)
    plain, unit = _PLAIN_AND_UNIT["log_frequency"]
    width = (np.exp(descriptors[:, _BANDWIDTH]) + _RIPPLE) * np.exp(-_WARP * (descriptors[:, _PITCH] - plain)) / unit
    variances[:, _PITCH] *= np.minimum(_PITCH_NOISE * width, 1) ** 2
    variances[:, _LOUDNESS] = (_LOUDNESS_NOISE / _PLAIN_AND_UNIT["log_snr"][1]) ** 2
    return 1 / variance, variances


def _excess_area(descriptors: np.ndarray) -> np.ndarray:
    """The log of the time-bandwidth product, less that of a plain wavelet."""
    return descriptors[:, [_PITCH, _BANDWIDTH, _AREA]].sum(axis=1) - _PLAIN_AND_UNIT["log_duration"][0]
