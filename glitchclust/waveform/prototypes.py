"""A family's typical waveform, and how each member fits it (W10)."""

from dataclasses import dataclass

import numpy as np

from glitchclust.waveform.descriptors import analytic_signal
from glitchclust.waveform.extent import peak_positions
from glitchclust.waveform.likelihood import Fit, aligned, delayed, fit, spectra_of, unit_spectra
from glitchclust.waveform.measure import Glitches

_MEMBERS = 48
_ALIKE = 0.85  # overlap with the central member; averaging waveforms less alike would cancel them out
_LOUD = 50.0  # above this SNR a member is as good as free of noise
_BLOCK = 128


@dataclass(frozen=True)
class Prototype:
    """A family's typical whitened waveform, of unit norm, with its peak at the middle sample."""

    waveform: np.ndarray  # (samples,)
    spread: np.ndarray  # (samples,) standard deviation of the aligned members


def prototype(members: Glitches, points: np.ndarray, like: np.ndarray | None = None) -> Prototype:
    """The weighted mean of the loud members that resemble the central one, by their `points` (members, d).

    Its sign is that of the waveform `like`, if given; otherwise its largest excursion is positive.
    """
    loud = np.argsort(-members["snr"], kind="stable")[: max(_MEMBERS, len(members) // 4)]
    central = loud[np.argsort(np.abs(points[loud] - np.median(points, axis=0)).sum(axis=1), kind="stable")]
    rows = np.r_[central[: _MEMBERS // 2], central[_MEMBERS // 2 :][:: max(1, len(loud) // (_MEMBERS // 2))]]
    waveforms = members.centred(rows)
    waveforms /= np.linalg.norm(waveforms, axis=1, keepdims=True)
    onto_first = fit(spectra_of(waveforms), spectra_of(waveforms[0]))
    weights = np.minimum(members["snr"][rows], _LOUD) ** 2
    mean = np.average(aligned(waveforms, onto_first), axis=0, weights=weights * (np.abs(onto_first.amplitude) > _ALIKE))
    mean = (mean / np.linalg.norm(mean)).astype(np.float32)[None]
    mean = delayed(mean, mean.shape[1] // 2 - peak_positions(analytic_signal(spectra_of(mean))))
    sign = mean[0, np.abs(mean).argmax()] if like is None else fit(spectra_of(mean), spectra_of(like)).amplitude[0]
    waveform = mean[0] * (-1 if sign < 0 else 1)
    residuals = aligned(waveforms, fit(spectra_of(waveforms), spectra_of(waveform))) - waveform
    return Prototype(waveform, np.sqrt(np.average(residuals**2, axis=0, weights=weights)).astype(np.float32))


def fit_members(members: Glitches, waveform: np.ndarray) -> Fit:
    """The signed overlap of each member with a prototype's waveform, and the delay of the member's peak."""
    blocks = np.array_split(np.arange(len(members)), max(1, len(members) // _BLOCK))
    fits = [fit(unit_spectra(members.centred(rows)), spectra_of(waveform)) for rows in blocks]
    return Fit(np.concatenate([one.amplitude for one in fits]), np.concatenate([one.delay for one in fits]))
