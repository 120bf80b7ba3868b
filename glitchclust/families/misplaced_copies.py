"""Copies of a waveform that repeats, which the features have put in another family (R5, R6).

Noise hides the weakest part of a faint copy, so its features stand apart from those of the loud copies.
"""

import numpy as np
from scipy.special import expit

from glitchclust.base.rows import rows_by_label, thin
from glitchclust.families.repeats import REPEATING, kind_of
from glitchclust.grouping.draws import Offshoot
from glitchclust.grouping.labels import NEW, NO_SIGNAL
from glitchclust.waveform.measure import Glitches
from glitchclust.waveform.overlaps import mismatches, pair_noise

_FEWEST = 3
_TRIED = 3  # of a family's loudest members, of which one stands for its waveform
_COMPARED = 9  # members that speak for their family
_FAINTER = 1.5  # the ratio of two families' median SNRs
_FIXED_LOUDNESS = 0.25  # the spread of log SNR below which a source makes no faint copies
_MOST_RESIDUAL = 50.0  # the energy that noise can hide or leave, in units of its variance
_UNLIKE = 0.3  # the mismatch from which a waveform is of another shape, however faint
_SAME = 0.08  # the mismatch by which a waveform may vary, so that the ends of a narrow cloud do not take its middle
_FREEDOM = 12  # the degrees of freedom of what noise leaves in a denoised glitch
_DOUBTFUL = 0.05  # the least probability that is proposed


def misplaced_copies(glitches: Glitches, neighbours: np.ndarray, family: np.ndarray) -> list[Offshoot]:
    """Members of new families that belong with the copies of another's waveform.

    The `family` and the `neighbours` (any, k) are those of a graph that begins with the glitches.
    """
    snr = glitches["snr"]
    families = {
        label: rows[np.argsort(-snr[rows], kind="stable")]
        for label, rows in rows_by_label(family[: len(glitches)]).items()
        if label != NO_SIGNAL
    }
    usual = {label: np.median(snr[rows]) for label, rows in families.items()}
    originals = _originals(glitches, families)
    offshoots = []
    # The loudest go first, so that a family of faint copies is gone before it can take any others.
    for label in sorted((label for label in families if label >= NEW), key=lambda one: -usual[one]):
        rows = families[label]
        louder = [host for host in originals if _FAINTER * usual[label] < usual[host]]
        theirs = [originals[host] for host in louder]
        if louder and len(rows) >= _FEWEST and _are_copies(glitches, rows[:_COMPARED], theirs):
            originals.pop(label, None)
            dealt = rows_by_label(_mismatches(glitches, rows, theirs).argmin(axis=1))
            offshoots += [Offshoot(rows[own], 1.0, host=families[louder[at]]) for at, own in dealt.items()]
    for label in (label for label in originals if label >= NEW):
        rows = families[label]
        if rivals := sorted(set(family[neighbours[rows]].flat) & originals.keys() - {label}):
            hosts = [families[host] for host in (label, *rivals)]
            offshoots += _better_fits(glitches, hosts, [originals[host] for host in (label, *rivals)])
    return offshoots


def _originals(glitches: Glitches, families: dict[int, np.ndarray]) -> dict[int, int]:
    """For each family that is one waveform at any loudness, a loud member like the rest. Rows are loudest first."""
    snr = np.maximum(glitches["snr"], 1)
    originals = {}
    for label, rows in families.items():
        if len(rows) > _FEWEST and np.log(snr[rows]).std() > _FIXED_LOUDNESS:
            loud = rows[: _COMPARED + 1]
            mismatch = _mismatches(glitches, loud, loud[:_TRIED].tolist())
            best = np.median(mismatch, axis=0).argmin()
            kind = kind_of(np.delete(snr[loud], best), np.sqrt(1 - np.delete(mismatch[:, best], best)))
            # A cloud can have a core that repeats, and its loudest members may all lie there.
            if kind == REPEATING and _are_copies(glitches, thin(rows, _COMPARED), [loud[best]]):
                originals[label] = loud[best]
    return originals


def _are_copies(glitches: Glitches, rows: np.ndarray, originals: list[int]) -> bool:
    """(R5): whether noise explains how most of these differ from one original or another."""
    most = np.minimum(_MOST_RESIDUAL * pair_noise(glitches, rows[:, None], np.array(originals)), _UNLIKE)
    return bool(np.mean(np.any(_mismatches(glitches, rows, originals) < most, axis=1)) > 0.5)


def _better_fits(glitches: Glitches, families: list[np.ndarray], originals: list[int]) -> list[Offshoot]:
    """(R6): the members of the first family that may rather be copies of another's original."""
    rows = families[0]
    misfit = np.log(_mismatches(glitches, rows, originals) + _SAME)
    log_weights = np.log([len(own) for own in families]) - _FREEDOM / 2 * misfit
    rival = 1 + log_weights[:, 1:].argmax(axis=1)
    chance = expit(log_weights[:, 1:].max(axis=1) - log_weights[:, 0])
    return [Offshoot(rows[[at]], chance[at], host=families[rival[at]]) for at in np.flatnonzero(chance > _DOUBTFUL)]


def _mismatches(glitches: Glitches, rows: np.ndarray, originals: list[int]) -> np.ndarray:
    """Of each row with each original (rows, originals)."""
    return np.maximum(mismatches(glitches, rows[:, None], np.array(originals)), 1e-4)
