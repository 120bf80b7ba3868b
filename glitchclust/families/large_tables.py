"""Copies of one waveform that make up much of a new family, whose other members are of other shapes (R4).

Like waveforms can differ in a fine structure that the features do not see. The contrast that finds a few copies amid a
cloud fails here, since there is no cloud around them.
"""

import numpy as np

from glitchclust.base.rows import rows_by_label, thin
from glitchclust.grouping.draws import Offshoot
from glitchclust.grouping.graph import Graph
from glitchclust.grouping.labels import NEW, NO_SIGNAL
from glitchclust.waveform.measure import Glitches
from glitchclust.waveform.overlaps import overlaps

_FEWEST = 6  # copies, and other members
_SCREENED = 30
_RESIDUAL = 25.0  # the energy that noise usually leaves between two denoised copies, in units of its variance
_COPY = 0.08  # the mismatch, beyond that of noise, below which a waveform is a copy
_UNLIKE = 0.3  # and above which it is of another shape
_UNLIKE_HOWEVER_FAINT = 0.45
_PURE = 0.9  # the share of copies among those that are not of another shape


def large_tables(glitches: Glitches, graph: Graph, component: np.ndarray, family: np.ndarray) -> list[Offshoot]:
    """The loudest glitch of each `component` (n,) is tried as the original. The graph begins with the glitches."""
    family = family[: len(glitches)].copy()
    waiting = list(rows_by_label(component).values())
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
        if len(_clear_copies(glitches, loudest, around)) and len(copies := _clear_copies(glitches, loudest, members)):
            family[copies] = NO_SIGNAL
            waiting.append(rows)
            if len(members) - len(copies) >= _FEWEST:
                tables.append(Offshoot(copies, 1.0))
    return tables


def _clear_copies(glitches: Glitches, original: int, rows: np.ndarray) -> np.ndarray:
    """The rows that are like the original, if they are enough, and hardly any lie between copies and other shapes."""
    noise = np.maximum(glitches["snr"][np.r_[original, rows]], 1) ** -2.0
    mismatch = 1 - overlaps(glitches, np.full(len(rows), original), rows) ** 2
    excess = np.where(mismatch < _UNLIKE_HOWEVER_FAINT, mismatch - _RESIDUAL * (noise[0] + noise[1:]), np.inf)
    like = rows[excess < _UNLIKE]
    return like if np.sum(excess < _COPY) >= max(_FEWEST, _PURE * len(like)) else like[:0]
