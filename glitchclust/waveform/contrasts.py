"""The coherent view: pairs of templates that part glitches which the descriptors cannot (W8).

Among loud glitches with near-equal descriptors, matched filtering sometimes shows two sharply distinct waveforms,
such as double pulses of equal and of opposite sign. Each such pair adds one feature.
"""

import numpy as np

from glitchclust.waveform.likelihood import fit, unit_spectra
from glitchclust.waveform.measure import Glitches

_MOST_CONTRASTS = 6
_POOL = 1500  # the loudest glitches
_NEIGHBOURS = 48
_PROBES = 12  # the loudest of the neighbours, against which the rest are filtered
_FEWEST = 5  # on each side of a contrast
_SEPARATION = 6.0  # of the two sides, in standard deviations; halving an even spread gives 3.5
_GOOD_FIT = 0.6  # squared overlap
_BLIND = 0.6  # correlation with the sides, above which a feature sees them already
_UNIT = 0.15  # the spread of a contrast within a family
_BLOCK = 256


def find_contrasts(glitches: Glitches, features: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The `known` template pairs (pairs, 2, samples), then any more that these glitches and features call for."""
    pool = np.argsort(-glitches["snr"], kind="stable")[:_POOL]
    glitches, points, pairs = glitches.take(pool), features[pool], known
    unseen = np.ones(len(pool), bool)
    for seed in range(len(pool) // 2 if len(pool) >= 2 * _FEWEST else 0):
        if not unseen[seed] or len(pairs) >= _MOST_CONTRASTS:
            continue
        distances = ((points - points[seed]) ** 2).sum(axis=1)
        nearest = np.argsort(distances, kind="stable")
        unseen[nearest[: max(_FEWEST, len(pool) // 12)]] = False
        rows = np.sort(nearest[:_NEIGHBOURS][distances[nearest[:_NEIGHBOURS]] < 4 * points.shape[1]])
        pair = _find_pair(glitches.take(rows), points[rows], pairs) if len(rows) >= 2 * _FEWEST else None
        if pair is not None:
            pairs = np.concatenate([pairs, pair[None]])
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


def _find_pair(glitches: Glitches, points: np.ndarray, known: np.ndarray) -> np.ndarray | None:
    """Two waveforms (2, samples) that part these neighbours, loudest first, in a way that no feature does."""
    waveforms = glitches.centred(np.arange(len(glitches)))
    stretch = _middle(waveforms.shape[1], np.median(glitches["duration"]) * glitches.sample_rate)
    spectra = unit_spectra(waveforms, stretch)
    with_first = fit(spectra, spectra[0]).amplitude ** 2
    if min(np.sum(with_first > _GOOD_FIT), np.sum(with_first < _GOOD_FIT)) < _FEWEST - 1:
        return None  # one template fits them all, or none fits many
    overlaps = np.array([with_first, *(fit(spectra, probe).amplitude ** 2 for probe in spectra[1:_PROBES])])
    centred = overlaps - overlaps.mean(axis=1, keepdims=True)
    side = np.linalg.svd(centred, full_matrices=False)[2][0] > 0
    for _ in range(2):
        if min(side.sum(), (~side).sum()) < _FEWEST:
            return None
        first, second = overlaps[:, side].mean(axis=1).argmax(), overlaps[:, ~side].mean(axis=1).argmax()
        contrast = overlaps[first] - overlaps[second]
        side = contrast > 0
    if min(side.sum(), (~side).sum()) < _FEWEST:
        return None
    fits = min(np.median(overlaps[first, side]), np.median(overlaps[second, ~side]))
    spread = np.sqrt((contrast[side].var() + contrast[~side].var()) / 2)
    separation = (contrast[side].mean() - contrast[~side].mean()) / max(spread, _UNIT / 2)
    if fits < _GOOD_FIT or separation < _SEPARATION:
        return None
    if _correlation(np.hstack([points, contrast_features(glitches, known)]), side) > _BLIND:
        return None
    pair = np.zeros((2, waveforms.shape[1]), np.float32)
    pair[:, stretch] = waveforms[[first, second]][:, stretch]
    return pair


def _correlation(points: np.ndarray, side: np.ndarray) -> float:
    """The largest correlation of any one feature with the sides."""
    departures = points - points.mean(axis=0)
    return np.abs(side @ departures / len(side) / side.std() / (departures.std(axis=0) + 1e-9)).max()
