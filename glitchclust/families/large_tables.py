"""Copies of one waveform that make up much of a new family, whose other members are of other shapes (R4).

Like waveforms can differ in a fine structure that the features do not see. The contrast that finds a few copies amid a
cloud fails here, since there is no cloud around them.
"""

from typing import NamedTuple

import numpy as np

from glitchclust.base.rows import rows_by_label, thin
from glitchclust.grouping.draws import Offshoot
from glitchclust.grouping.graph import Graph
from glitchclust.grouping.labels import NEW, NO_SIGNAL
from glitchclust.waveform.measure import Glitches
from glitchclust.waveform.overlaps import mismatches, pair_noise

_FEWEST = 4  # copies, and other members
_SCREENED = 30
_RESIDUAL = 25.0  # the energy that noise usually leaves between two denoised copies, in units of its variance
_COPY = 0.08  # the mismatch, beyond that of noise, below which a waveform is a copy
_UNLIKE = 0.3  # and above which it is of another shape
_UNLIKE_HOWEVER_FAINT = 0.45
_PURE = 0.9  # the share of copies among those that are not of another shape
_CLEAR = 16.0  # the SNR below which noise can make a copy seem another shape, or the reverse
_FEWEST_CLEAR = 3
_GAP = 2  # other members for each that lies between, or they are merely the tail of a narrow cloud


class _Likes(NamedTuple):
    rows: np.ndarray  # those that are not of another shape
    clear: int  # how many of them are loud enough to tell
    between: int  # and how many of those are no copies either

    @property
    def are_copies(self) -> bool:
        is_pure = self.clear - self.between >= max(_FEWEST_CLEAR, _PURE * self.clear)
        return is_pure and len(self.rows) - self.between >= _FEWEST


def large_tables(glitches: Glitches, graph: Graph, component: np.ndarray, family: np.ndarray) -> list[Offshoot]:
    """The loudest glitch of each `component` (n,) in each family is tried as the original.

    The graph begins with the glitches.
    """
    family = family[: len(glitches)].copy()
    waiting = list(rows_by_label(np.unique([component, family], axis=1, return_inverse=True)[1]).values())
    tables = []
    while waiting:
        rows = waiting.pop()
        rows = rows[family[rows] >= NEW]
        if len(rows) < _FEWEST:
            continue
        loudest = rows[glitches["snr"][rows].argmax()]
        members = np.flatnonzero(family == family[loudest])
        # A few of those around it show that most components are no such thing.
        around = thin(np.intersect1d(graph.neighbours[rows], members), _SCREENED)
        if not _likes(glitches, loudest, around).are_copies:
            continue
        likes = _likes(glitches, loudest, members)
        if likes.are_copies:  # A faint original is like a whole cloud, so the loudest of its copies has the last word.
            likes = _likes(glitches, likes.rows[glitches["snr"][likes.rows].argmax()], members)
        if likes.are_copies and len(members) - len(likes.rows) >= _FEWEST + _GAP * likes.between:
            family[likes.rows] = NO_SIGNAL
            waiting.append(rows)
            tables.append(Offshoot(likes.rows, 1.0))
    return tables


def _likes(glitches: Glitches, original: int, rows: np.ndarray) -> _Likes:
    pairs = np.full(len(rows), original), rows
    mismatch = mismatches(glitches, *pairs)
    excess = np.where(mismatch < _UNLIKE_HOWEVER_FAINT, mismatch - _RESIDUAL * pair_noise(glitches, *pairs), np.inf)
    is_like = excess < _UNLIKE
    clear = excess[is_like & (glitches["snr"][rows] > _CLEAR)]
    return _Likes(rows[is_like], len(clear), int(np.sum(clear >= _COPY)))
