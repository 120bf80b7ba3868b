"""One waveform that repeats, against a cloud of shapes (R1 to R3).

The features are too coarse to tell: a relay's glitches lie amid the blips. So these steps compare whole waveforms.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp

from glitchclust.base.jit import kernel
from glitchclust.base.neighbours import nearest_others
from glitchclust.base.records import CONVINCING
from glitchclust.base.rows import rows_by_label, thin
from glitchclust.families.catalog import Catalog
from glitchclust.grouping.draws import Offshoot
from glitchclust.grouping.graph import Graph
from glitchclust.grouping.labels import is_known, known_label
from glitchclust.waveform.measure import Glitches
from glitchclust.waveform.overlaps import mismatches, pair_noise
from glitchclust.waveform.prototypes import Prototype, fit_members, prototype

REPEATING = "repeating"
VARIED = "varied"

_MOST_RESIDUAL = 60.0  # the energy that noise can leave between two denoised copies, in units of its variance
_COPIED_PAIRS = 0.75  # the least share of a table's pairs that must be copies
_SCREENED = 3  # neighbours, of which one must be a copy for a glitch to be looked at further
_CLEAR = 15.0  # the SNR that one of the two must have, since any faint glitches look like copies
_ALIKE = 12  # neighbours in shape that are compared
_AS_LOUD = 16  # and those in shape and loudness
_LOUDNESS_STRETCH = 10.0
_LOUDNESS_WEIGHT = 2.0  # of a squared difference in log SNR, in the order of a glitch's likes
_LARGEST = 30  # members of a table; the sampler's components find larger families
_SIZES = np.arange(_LARGEST + 1)
_OUTSIDERS = 2
_USUAL_CONTRAST = 0.7  # that a clump of a cloud reaches by chance
_OTHER_SHAPE = 0.22  # the mismatch from which a waveform is another, and not the same one a little detuned
_APART = 0.65  # the depth by which such a table must stand out in the features too
_NO_FAINTER_COPY = 0.6  # log of the outsiders' residual over the members', from which they are no fainter copies
_LARGE_PART = 4  # a table is one, if the rest of its family is fewer than so many times as large
_OPENING = 3.2  # the log odds against any one table
_LARGE_OPENING = 1.0  # and further, against such a large part
_KNOWN_OPENING = 1.5  # and within a known family, since each run of a series gives chance another try
_FAINT_HOPE = -1.0  # the log odds below which a table is not proposed
_USUAL_LOUDNESS_SPREAD = 0.12
_LEAST_LOUDNESS_SPREAD = 0.05
_SHARP = 0.08  # the mismatch below which copies are clear enough to tell from others of their shape
_SHARPNESS = 2.0
_FARTHEST = 3.0  # standard deviations, of a copy from its known family

_RESIDUALS = np.geomspace(4, 40, 8)[:, None, None]  # between a denoised glitch and its true waveform
_TOLERANCES = np.array([0.02, 0.06, 0.12])[:, None]  # by which a waveform that repeats may vary, at unit norm
_SPREADS = np.array([0.2, 0.28, 0.4, 0.55, 0.75])[:, None]  # of a cloud
_SCATTER = 0.5  # of the log of one glitch's mismatch
_TELLING = 30  # of the loudest members
_ODDS_AGAINST = 3.0


@dataclass(frozen=True)
class _Likes:
    """For each glitch, those that it was compared with, the most alike first, in the manner of a sparse matrix."""

    starts: np.ndarray  # (n + 1,)
    rows: np.ndarray
    log_mismatch: np.ndarray  # of one less the squared overlap
    log_residual: np.ndarray  # the same in units of the pair's noise

    def table(self, first: int, size: int) -> np.ndarray:
        return np.r_[first, self.rows[self.starts[first] :][: size - 1]]


def repeating_tables(
    glitches: Glitches, graph: Graph, family: np.ndarray, prototypes: list[Prototype]
) -> list[Offshoot]:
    """Small sets of copies of one waveform that stand out of their family. `prototypes` are the known families'."""
    coordinates = graph.points.coordinates[: len(glitches)]
    log_snr = np.log(np.maximum(glitches["snr"], 1))
    compared = _compare(glitches, coordinates)
    as_loud, alike = _ranked(*compared, log_snr, _LOUDNESS_WEIGHT), _ranked(*compared, log_snr, 0)
    log_odds = np.r_[_at_one_loudness(as_loud, log_snr), _at_any_loudness(alike)]
    family = family.copy()
    taken = np.zeros(len(glitches), bool)
    tables = []
    for tried in np.argsort(-log_odds.max(axis=1), kind="stable")[: np.sum(log_odds.max(axis=1) > _FAINT_HOPE)]:
        is_any_loudness, first = divmod(tried, len(glitches))
        size = log_odds[tried].argmax()
        rows = (alike if is_any_loudness else as_loud).table(first, size)
        if taken[rows].any():
            continue
        labels, counts = np.unique(family[rows], return_counts=True)
        home = labels[counts.argmax()]
        cloud = np.setdiff1d(np.flatnonzero(family == home), rows)
        present = cloud[cloud < len(glitches)]  # the others are references
        if len(present) < max(3, size / 3):  # the table is the family
            taken[rows] = True
            continue
        crowd = max(_LARGE_PART * size, _LARGEST)
        if is_any_loudness and len(cloud) >= crowd and graph.depth(graph.group(rows), graph.group(cloud)) < _APART:
            continue
        is_large_part = len(present) < crowd
        odds = log_odds[tried, size] - _LARGE_OPENING * is_large_part
        if odds < _FAINT_HOPE:
            continue
        if is_large_part and not _stands_alone(glitches.take(rows), coordinates[rows], glitches.take(present)):
            continue
        if is_any_loudness and not _are_mutual_copies(glitches, rows):
            continue
        taken[rows] = True
        probability = float(expit(_SHARPNESS * (odds - _KNOWN_OPENING * is_known(home))))
        tables.append(Offshoot(rows, probability, _known_copy(glitches.take(rows), labels, prototypes)))
        if probability > 0.5:
            family[rows] = family.max() + 1
    return tables


def known_copies(glitches: Glitches, catalog: Catalog) -> list[Offshoot]:
    """Further copies of each known family that is one waveform at one loudness, wherever their features lie."""
    offshoots = []
    for family, rows in rows_by_label(catalog.family).items():
        log_snr = np.log(np.maximum(catalog.references["snr"][rows], 1))
        spread = max(log_snr.std(), _LEAST_LOUDNESS_SPREAD)
        if len(rows) < 3 or spread > _USUAL_LOUDNESS_SPREAD:
            continue
        as_loud = np.flatnonzero(np.abs(np.log(np.maximum(glitches["snr"], 1)) - log_snr.mean()) < _FARTHEST * spread)
        waveform = catalog.prototypes[catalog.names[family]].waveform
        usual = np.median(_residuals(catalog.references.take(thin(rows, _TELLING)), waveform))
        if len(as_loud) and usual < min(_MOST_RESIDUAL, _SHARP * np.exp(2 * log_snr.mean())):
            copies = as_loud[_residuals(glitches.take(as_loud), waveform) < usual * np.exp(_FARTHEST * _SCATTER)]
            offshoots.append(Offshoot(copies, 1.0, int(known_label(family))))
    return offshoots


def kind_of(snr: np.ndarray, overlap: np.ndarray) -> str:
    """(R3), from the members' overlaps with their prototype. Faint ones would fit either kind, and count as varied."""
    loudest = np.argsort(-snr)[:_TELLING]
    if len(loudest) < 3:
        return VARIED
    mismatch = np.log(np.maximum(1 - overlap[loudest] ** 2, 1e-4))

    def log_evidence(spreads: np.ndarray) -> float:
        expected = -np.log1p(1 / (spreads**2 + _RESIDUALS / snr[loudest] ** 2))
        log_likelihood = -2.5 * np.log1p(((mismatch - expected) / _SCATTER) ** 2 / 4).sum(axis=2)
        return float(logsumexp(log_likelihood) - np.log(log_likelihood.size))

    return REPEATING if log_evidence(_TOLERANCES) - log_evidence(_SPREADS) > np.log(_ODDS_AGAINST) else VARIED


def _are_mutual_copies(glitches: Glitches, rows: np.ndarray) -> bool:
    """Whether (R1) holds for most pairs. In a stretch of a range of tones it holds only for neighbours."""
    pairs = rows[np.array(np.triu_indices(len(rows), 1))]
    return bool(np.mean(mismatches(glitches, *pairs) < _MOST_RESIDUAL * pair_noise(glitches, *pairs)) >= _COPIED_PAIRS)


def _stands_alone(members: Glitches, coordinates: np.ndarray, others: Glitches) -> bool:
    """Whether a large part of a family truly repeats, and the others are no mere fainter copies.

    Its contrast does not tell: any end of a small range of narrow tones is unlike the rest.
    """
    waveform = prototype(members, coordinates).waveform
    if kind_of(members["snr"], fit_members(members, waveform).amplitude) == VARIED:
        return False
    is_loudness_fixed = np.log(members["snr"]).std() < _USUAL_LOUDNESS_SPREAD
    return bool(is_loudness_fixed or np.quantile(1 - fit_members(others, waveform).amplitude ** 2, 0.1) > _OTHER_SHAPE)


def _compare(glitches: Glitches, coordinates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs (2, pairs) of rows that may be copies or lie beside copies, and their mismatches."""
    count = len(glitches)
    real = np.flatnonzero(glitches["log_evidence"] > CONVINCING)
    noise = np.maximum(glitches["snr"], 1) ** -2.0
    alike = real[nearest_others(coordinates[real], _ALIKE)[0]]
    as_loud = real[nearest_others(np.c_[coordinates, -_LOUDNESS_STRETCH / 2 * np.log(noise)][real], _AS_LOUD)[0]]

    def compared(rows: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        pairs = np.minimum(rows[:, None], others) * count + np.maximum(rows[:, None], others)
        first, second = np.divmod(np.unique(pairs), count)
        return first, second, np.maximum(mismatches(glitches, first, second), 1e-4)

    is_clear = glitches["snr"][real] > _CLEAR
    first, second, mismatch = compared(real[is_clear], alike[is_clear, :_SCREENED])
    copies = mismatch < np.minimum(_MOST_RESIDUAL * pair_noise(glitches, first, second), _OTHER_SHAPE)
    hopeful = np.isin(real, [first[copies], second[copies]])
    first, second, mismatch = compared(real[hopeful], np.c_[alike, as_loud][hopeful])
    return np.array([first, second]), mismatch


def _ranked(pairs: np.ndarray, mismatch: np.ndarray, log_snr: np.ndarray, loudness_weight: float) -> _Likes:
    """Loudness sets the order alone. In the contrast it would count twice, and cut a family into slices."""
    first, second = np.c_[pairs, pairs[::-1]]
    mismatch = np.tile(mismatch, 2)
    residual = mismatch / (np.exp(-2 * log_snr[first]) + np.exp(-2 * log_snr[second]))
    order = np.lexsort((mismatch * (1 + loudness_weight * (log_snr[first] - log_snr[second]) ** 2), first))
    starts = np.r_[0, np.cumsum(np.bincount(first, minlength=len(log_snr)))]
    return _Likes(starts, second[order], np.log(mismatch[order]), np.log(residual[order]))


def _at_one_loudness(likes: _Likes, log_snr: np.ndarray) -> np.ndarray:
    """The log odds of (R2), for a source of one loudness."""
    (mismatch, residual), (outer_mismatch, _) = _means(likes)
    places = np.minimum(likes.starts[:-1, None] + _SIZES[:-2], len(likes.rows))
    louder = np.pad(np.r_[log_snr[likes.rows], 0][places] - log_snr[:, None], ((0, 0), (2, 0)))
    scatter = np.cumsum(louder**2, axis=1) - np.cumsum(louder, axis=1) ** 2 / np.maximum(_SIZES, 1)
    loudness_spread = np.sqrt((scatter + 2 * _LEAST_LOUDNESS_SPREAD**2) / (_SIZES + 1))
    contrast = outer_mismatch - mismatch + np.log(_USUAL_LOUDNESS_SPREAD / loudness_spread)
    return _log_odds(likes, np.where(mismatch < np.log(_SHARP), contrast, -np.inf), residual)


def _at_any_loudness(likes: _Likes) -> np.ndarray:
    """The same, for a waveform that is like no other."""
    (mismatch, residual), (outer_mismatch, outer_residual) = _means(likes)
    is_unlike = (outer_residual - residual > _NO_FAINTER_COPY) & (outer_mismatch > np.log(_OTHER_SHAPE))
    return _log_odds(likes, np.where(is_unlike, outer_mismatch - mismatch, -np.inf), residual)


def _log_odds(likes: _Likes, contrast: np.ndarray, residual: np.ndarray) -> np.ndarray:
    """(R2): of a table (n, sizes) that seats each glitch and its closest likes, against their being of the cloud."""
    possible = (_SIZES >= 3) & (np.diff(likes.starts)[:, None] + 1 >= _SIZES) & (residual < np.log(_MOST_RESIDUAL))
    return np.where(possible, np.maximum(_SIZES - 1, 1) * (contrast - _USUAL_CONTRAST) - _OPENING, -np.inf)


def _means(likes: _Likes) -> np.ndarray:
    """The mean log mismatch and residual (2, 2, n, sizes), within each table and then to its outsiders."""
    count = len(likes.starts) - 1
    means = np.zeros((2, 2, count, len(_SIZES)))
    _mean_likes(
        likes.starts, likes.rows, np.array([likes.log_mismatch, likes.log_residual]), np.zeros(count, bool), means
    )
    return means


@kernel
def _mean_likes(
    starts: np.ndarray, rows: np.ndarray, values: np.ndarray, seated: np.ndarray, means: np.ndarray
) -> None:
    """For the table of each glitch and size, average `values` (2, likes) into `means` (2, 2, n, sizes).

    Each member gives its values to the nearer half of the table, and to the nearest outsiders. Where its likes run
    out, the least like stands in for an insider, and the most like for an outsider, so that ignorance is no evidence.
    """
    for first in range(len(starts) - 1):
        likes = starts[first + 1] - starts[first]
        seated[first] = True
        for size in range(2, (likes + 1 if likes < _LARGEST else _LARGEST) + 1):
            seated[rows[starts[first] + size - 2]] = True
            for side in range(2):
                wanted = _OUTSIDERS if side else (size // 2 if size > 3 else 2)
                mismatch = residual = 0.0
                for place in range(size):
                    member = rows[starts[first] + place - 1] if place else first
                    entry, stop, left = np.uint64(starts[member]), np.uint64(starts[member + 1]), wanted
                    while left and entry < stop:  # without a branch on who is seated, which cannot be foreseen
                        counts = seated[np.uint64(rows[entry])] != side
                        mismatch += counts * values[0, entry]
                        residual += counts * values[1, entry]
                        left -= counts
                        entry += np.uint64(1)
                    stand_in = starts[member] if side else starts[member + 1] - 1
                    mismatch += left * values[0, stand_in]
                    residual += left * values[1, stand_in]
                means[side, 0, first, size] = mismatch / (wanted * size)
                means[side, 1, first, size] = residual / (wanted * size)
        seated[first] = False
        for like in range(starts[first], starts[first + 1]):
            seated[rows[like]] = False


def _residuals(glitches: Glitches, waveform: np.ndarray) -> np.ndarray:
    """The energy (n,) that a waveform leaves of each, in units of the noise variance."""
    return (1 - fit_members(glitches, waveform).amplitude ** 2) * glitches["snr"] ** 2


def _known_copy(members: Glitches, labels: np.ndarray, prototypes: list[Prototype]) -> int | None:
    """Of the known families among these labels, the one whose prototype the members are the best copies of, if any."""
    residuals = {}
    for label in labels[is_known(labels)].tolist():
        residuals[label] = np.median(_residuals(members, prototypes[known_label(label)].waveform))
    best = min(residuals, key=residuals.__getitem__, default=None)
    return best if best is not None and residuals[best] < _MOST_RESIDUAL else None
