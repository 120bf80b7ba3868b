"""A witness's veto by cross-validation, so that its efficiency does not flatter it."""

from collections.abc import Callable

import numpy as np

from glitchclust.base import intervals
from glitchclust.timing.coincidence import Trial, veto_segments
from glitchclust.witnesses.channels import Channel

_FOLDS = 5
_BLOCKS = 8 * _FOLDS  # dealt to the folds in turn, so that each fold has all kinds of weather


def held_out_vetoes(channel: Channel, times: np.ndarray, choose: Callable[[np.ndarray], Trial | None]) -> np.ndarray:
    """The segments (n, 2) vetoed when each fold of the time is judged by the other folds alone.

    `choose` repeats the search on a mask of the members' `times`. Where it finds nothing, nothing is vetoed.
    """
    # Each block has as many members, and ends halfway between two, so that no window of one reaches into the next.
    middles = np.r_[-np.inf, (times[:-1] + times[1:]) / 2, np.inf]
    edges = np.unique(middles[np.linspace(0, len(times), _BLOCKS + 1).astype(int)])
    blocks = np.column_stack([edges[:-1], edges[1:]])
    vetoes = [np.zeros((0, 2))]
    for fold in range(_FOLDS):
        own = blocks[fold::_FOLDS]
        if trial := choose(~intervals.contains(own, times)):
            vetoes.append(intervals.intersect(veto_segments(channel.triggers, trial), own))
    return intervals.intersect(np.vstack(vetoes), channel.known)
