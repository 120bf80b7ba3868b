"""The figures of a series' latest runs, against which the next run is judged."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from glitchclust.families.digest import BAND_CENTRES, FIGURES, NOISE_FIGURES, Digest, blank

RUNS = 30
ESTABLISHED = 4  # episodes; a family with fewer may be chance


@dataclass(frozen=True)
class Recent:
    """A row is a family as the latest of these runs knew it."""

    spans: np.ndarray  # (runs, 2) GPS times, oldest first
    seconds: np.ndarray  # (runs,) of live time
    parts: np.ndarray  # (parts, 3) the id, edition and row of each
    established: np.ndarray  # (rows,) whether the family is past being new
    figures: np.ndarray  # (rows, runs) FIGURES
    noise: np.ndarray  # (bands, runs) NOISE_FIGURES

    def for_run(self, parts: pd.DataFrame, row: np.ndarray, today: Digest) -> "Recent":
        """With the rows of a run, whose table of `parts` are in these rows (parts,)."""
        members = np.bincount(row, parts["size"], len(today.figures))
        return self.regrouped(np.column_stack([parts["id"], parts["edition"], row]).astype(np.int64), members, today)

    def regrouped(self, parts: np.ndarray, members: np.ndarray, today: Digest) -> "Recent":
        """With the rows that these `parts` make up in a run, by the end of which they have had so many members (rows,).

        Merged families add up. One whose borders have moved has no past to compare with. One just found had no members.
        """
        earlier_members = members - today.figures["count"]
        ids, editions, rows = parts.T
        was = pd.Index(self.parts[:, 0]).get_indexer(pd.Index(ids))
        known = was >= 0
        editions_before = np.r_[self.parts[:, 1], 0][was]
        row, source = np.unique([rows[known], self.parts[was[known], 2]], axis=1)
        divided = np.bincount(source)[source] > 1
        redrawn = np.union1d(rows[editions != editions_before], row[divided])

        figures = blank((len(earlier_members), len(self.seconds)), FIGURES)
        figures["count"][earlier_members == 0] = 0
        figures["episodes"][earlier_members == 0] = 0
        figures[row] = self.figures[source]
        for merged in np.flatnonzero(np.bincount(row) > 1):
            figures[merged] = _merged(self.figures[source[row == merged]])
        figures[redrawn] = blank(1, FIGURES)

        established = earlier_members >= ESTABLISHED
        established[row] = False
        established[np.r_[row[self.established[source]], redrawn]] = True
        return replace(self, parts=parts, established=established, figures=figures)

    def extended(self, today: Digest) -> "Recent":
        """With a run of the same rows. Runs that do not lie before it are left out."""
        span = today.coverage.ravel()[[0, -1]] if len(today.coverage) else np.full(2, np.nan)
        earlier = self.taking(~(self.spans[:, 1] > span.mean()))
        return replace(
            earlier,
            spans=np.vstack([earlier.spans, span]),
            seconds=np.r_[earlier.seconds, today.seconds],
            figures=np.column_stack([earlier.figures, today.figures]),
            noise=np.column_stack([earlier.noise, today.noise]),
        )

    def latest(self) -> "Recent":
        """What is handed on: the last RUNS of those with times."""
        return self.taking(np.flatnonzero(self.seconds > 0)[-RUNS:])

    def taking(self, runs: np.ndarray) -> "Recent":
        return replace(
            self,
            spans=self.spans[runs],
            seconds=self.seconds[runs],
            figures=self.figures[:, runs],
            noise=self.noise[:, runs],
        )


def _merged(figures: np.ndarray) -> np.ndarray:
    """The figures (runs,) of several families (families, runs) as one. No table gave their joint medians."""
    counts = figures["count"]
    merged = figures[np.nansum(counts, axis=1).argmax()].copy()
    mixed = counts.sum(axis=0) != merged["count"]
    for name in "count", "episodes", "excess":
        merged[name] = figures[name].sum(axis=0)
    for name in "clump", "period":
        merged[name] = np.fmax.reduce(figures[name], axis=0)
    merged["median"][mixed] = np.nan
    for run in np.flatnonzero(mixed):
        merged["name"][run] = " + ".join(filter(None, figures["name"][counts[:, run] > 0, run]))
    return merged


def nothing_recent() -> Recent:
    return Recent(
        spans=np.zeros((0, 2)),
        seconds=np.zeros(0),
        parts=np.zeros((0, 3), np.int64),
        established=np.zeros(0, bool),
        figures=blank((0, 0), FIGURES),
        noise=blank((len(BAND_CENTRES), 0), NOISE_FIGURES),
    )
