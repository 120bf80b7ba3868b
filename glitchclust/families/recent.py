"""The counts of a chain's latest runs, against which the next run's are judged."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from glitchclust.base.intervals import contains
from glitchclust.timing.rates import live_clock

RUNS = 7
BINS = 24  # of equal live time, in each run


@dataclass(frozen=True)
class Recent:
    spans: np.ndarray  # (runs, 2) GPS times, oldest first
    seconds: np.ndarray  # (runs,) of live time
    parts: np.ndarray  # (parts,) ids
    counts: np.ndarray  # (parts, runs, BINS); NaN where a run could not have counted the part as it is now

    def of(self, parts: np.ndarray, absent: np.ndarray | float = np.nan) -> np.ndarray:
        """The counts of these parts, with `absent` (parts,) for those that are not here."""
        rows = pd.Index(self.parts).get_indexer(pd.Index(parts))
        counts = np.empty((len(parts), len(self.seconds), BINS))
        counts[:] = np.reshape(absent, (-1, 1, 1))
        counts[rows >= 0] = self.counts[rows[rows >= 0]]
        return counts

    def extended(self, parts: pd.DataFrame, part: np.ndarray, times: np.ndarray, live: np.ndarray) -> "Recent":
        """With a run that knew these parts, and whose glitches were of the parts `part` (glitches,)."""
        ids = parts["id"].to_numpy()
        # A part that a run has just found was absent before; one that an edit cut from another was not.
        counts = self.of(ids, np.where(parts["edition"] > 0, np.nan, 0))
        if not len(live):
            return replace(self, parts=ids, counts=counts)
        rows, seconds = pd.Index(ids).get_indexer(pd.Index(part)), np.diff(live).sum()
        counted = (rows >= 0) & contains(live, times)
        bins = np.minimum(live_clock(live, times[counted]) * BINS // seconds, BINS - 1).astype(int)
        today = np.bincount(rows[counted] * BINS + bins, minlength=len(ids) * BINS).reshape(len(ids), 1, BINS)
        earlier = self.spans[:, 1] <= live[0, 0] + 0.5 * (live[-1, 1] - live[0, 0])
        return Recent(
            np.vstack([self.spans[earlier], [live[0, 0], live[-1, 1]]]),
            np.r_[self.seconds[earlier], seconds],
            ids,
            np.concatenate([counts[:, earlier], today], axis=1),
        )

    def latest(self) -> "Recent":
        return Recent(self.spans[-RUNS:], self.seconds[-RUNS:], self.parts, self.counts[:, -RUNS:])

    def forgetting(self, parts: np.ndarray) -> "Recent":
        return replace(self, counts=np.where(np.isin(self.parts, parts)[:, None, None], np.nan, self.counts))


def nothing_recent() -> Recent:
    return Recent(np.zeros((0, 2)), np.zeros(0), np.zeros(0, np.int64), np.zeros((0, 0, BINS)))
