"""The coherent view: pairs of templates that part glitches which the descriptors cannot (W8).

Among loud glitches with near-equal descriptors, matched filtering sometimes shows two sharply distinct waveforms,
such as double pulses of equal and of opposite sign. Each such pair adds one feature.
"""

import numpy as np

from glitchclust.waveform.likelihood import fit, unit_spectra
from glitchclust.waveform.measure import Glitches

_MOST_CONTRASTS = 6
_POOL = 1500  # the loudest glitches
_NEIGHBOURS = 40
_FEWEST = 5  # on each side of a contrast
_SEPARATION = 7.0  # of the two sides, in standard deviations; halving a continuous spread gives about 4
_GOOD_FIT = 0.8
_BLIND = 0.1  # share of glitches whose nearest in the descriptors is on the other side
_UNIT = 0.15  # the spread of a contrast within a family
_BLOCK = 256


def find_contrasts(glitches: Glitches, features: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The `known` template pairs (pairs, 2, samples), then any more that these glitches and features call for."""
    pool = np.argsort(-glitches["snr"], kind="stable")[:_POOL]
    glitches, pairs = glitches.take(pool), known
    points = np.hstack([features[pool], contrast_features(glitches, pairs)])
    unseen = np.ones(len(pool), bool)
    for seed in range(len(pool) // 2 if len(pool) >= 2 * _FEWEST else 0):
        if not unseen[seed] or len(pairs) >= _MOST_CONTRASTS:
            continue
        rows = np.sort(np.argsort(((points - points[seed]) ** 2).sum(axis=1), kind="stable")[:_NEIGHBOURS])
        unseen[rows] = False
        pair = _find_pair(glitches.take(rows), points[rows])
        if pair is not None:
            pairs = np.concatenate([pairs, pair[None]])
            points = np.hstack([points, contrast_features(glitches, pair[None])])
    return pairs


def contrast_features(glitches: Glitches, pairs: np.ndarray) -> np.ndarray:
    """How much better each glitch fits the first template of each pair than the second (glitches, pairs)."""
    features = np.empty((len(glitches), len(pairs)))
    for column, pair in enumerate(pairs):
        # Glitches that are much longer than the templates fit neither, so a short stretch is enough.
        stretch = _middle(pair.shape[1], np.abs(np.flatnonzero(np.abs(pair).max(axis=0)) - pair.shape[1] // 2).max())
        templates = unit_spectra(pair[:, stretch])
        for first in range(0, len(glitches), _BLOCK):
            rows = np.arange(first, min(first + _BLOCK, len(glitches)))
            spectra = unit_spectra(glitches.centred(rows), stretch)
            features[rows, column] = np.subtract(*(fit(spectra, template).amplitude ** 2 for template in templates))
    return features / _UNIT


def _middle(samples: int, reach: float) -> slice:
    half = min(samples // 2, 1 << int(2 * reach + 16).bit_length())
    return slice(samples // 2 - half, samples // 2 + half)


def _find_pair(glitches: Glitches, points: np.ndarray) -> np.ndarray | None:
    """Two waveforms (2, samples) that part these neighbours, loudest first, in a way that their points do not."""
    waveforms = glitches.centred(np.arange(len(glitches)))
    reach = np.median(glitches["duration"]) * glitches.sample_rate
    stretch = _middle(waveforms.shape[1], reach)
    spectra = unit_spectra(waveforms, stretch)
    with_first = fit(spectra, spectra[0]).amplitude ** 2
    second = np.argsort(with_first)[:_FEWEST].min()
    with_second = fit(spectra, spectra[second]).amplitude ** 2
    contrast = with_first - with_second
    side = contrast > 0
    if min(side.sum(), (~side).sum()) < _FEWEST:
        return None
    fits = min(np.median(with_first[side]), np.median(with_second[~side])) > _GOOD_FIT**2
    spread = np.sqrt((contrast[side].var() + contrast[~side].var()) / 2)
    distinct = contrast[side].mean() - contrast[~side].mean() > max(_SEPARATION * spread, 2 * _UNIT)
    distances = ((points[:, None] - points) ** 2).sum(axis=2) + np.diag(np.full(len(points), np.inf))
    blind = (side[distances.argmin(axis=1)] != side).mean() >= _BLIND
    if not (fits and distinct and blind):
        return None
    pair = np.zeros((2, waveforms.shape[1]), np.float32)
    pair[:, stretch] = waveforms[[0, second]][:, stretch]
    return pair
