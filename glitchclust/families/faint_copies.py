"""The faint copies of a waveform that repeats (R5).

Noise hides the weakest part of each, so their features stand apart from those of the loud copies.
"""

import numpy as np

from glitchclust.base.rows import rows_by_label, thin
from glitchclust.grouping.draws import Offshoot
from glitchclust.grouping.labels import NEW, NO_SIGNAL
from glitchclust.waveform.measure import Glitches
from glitchclust.waveform.overlaps import overlaps

_FEWEST = 3
_COMPARED = 9  # members of each family
_FAINTER = 1.5  # the ratio of the two families' median SNRs
_FIXED_LOUDNESS = 0.25  # the spread of log SNR below which a source makes no faint copies
_MOST_RESIDUAL = 50.0  # the energy that noise can hide or leave, in units of its variance
_UNLIKE = 0.3  # the mismatch from which a waveform is of another shape, however faint


def faint_copies(glitches: Glitches, family: np.ndarray) -> list[Offshoot]:
    """New families that belong with a louder one, since noise explains how both differ from its loudest member."""
    snr = np.maximum(glitches["snr"], 1)
    families = {
        label: rows[np.argsort(-snr[rows], kind="stable")]
        for label, rows in rows_by_label(family[: len(glitches)]).items()
        if label != NO_SIGNAL and len(rows) >= _FEWEST
    }
    usual = {label: np.median(snr[rows]) for label, rows in families.items()}
    hosts = [label for label, rows in families.items() if np.log(snr[rows]).std() > _FIXED_LOUDNESS]
    own = _residuals(glitches, [(families[host][0], thin(families[host][1:], _COMPARED)) for host in hosts])
    pairs = [
        (label, host)
        for host in np.array(hosts)[own < _MOST_RESIDUAL].tolist()
        for label in families
        if label >= NEW and _FAINTER * usual[label] < usual[host]
    ]
    residuals = _residuals(glitches, [(families[host][0], families[label][:_COMPARED]) for label, host in pairs])
    best = {pairs[at][0]: pairs[at][1] for at in np.argsort(-residuals) if residuals[at] < _MOST_RESIDUAL}
    # The loudest go first, since a host may itself have one.
    return [
        Offshoot(families[label], 1.0, host=families[best[label]])
        for label in sorted(best, key=lambda one: -usual[one])
    ]


def _residuals(glitches: Glitches, trials: list[tuple[int, np.ndarray]]) -> np.ndarray:
    """For each original and some rows, the median of their mismatches in units of noise."""
    if not trials:
        return np.zeros(0)
    originals, groups = zip(*trials, strict=True)
    sizes = [len(rows) for rows in groups]
    pairs = np.array([np.repeat(originals, sizes), np.concatenate(groups)])
    mismatch = 1 - overlaps(glitches, *pairs) ** 2
    noise = np.sum(np.maximum(glitches["snr"][pairs], 1) ** -2.0, axis=0)
    residuals = np.where(mismatch < _UNLIKE, mismatch / noise, np.inf)
    return np.array([np.median(own) for own in np.split(residuals, np.cumsum(sizes)[:-1])])
