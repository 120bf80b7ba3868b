"""The chance that a time picked blindly has a glitch of some family beside it."""

import numpy as np

from glitchclust.base import intervals
from glitchclust.families.parts import UNTRACED
from glitchclust.runs.run import Run
from glitchclust.showing.listing import same_detector

_HOUR = 3600.0


def chance_near(runs: list[Run], family: str, time: float, seconds: float) -> float:
    """The share of the runs' live time that is within so many seconds of a member; NaN if they hold none.

    Glitches come in storms, so the share of the hour around the time stands in where it is larger.
    """
    live = intervals.coalesce(np.vstack([np.zeros((0, 2)), *(run.coverage for run in runs)]))
    peaks = np.concatenate([np.zeros(0), *(run.times[run.cluster == family] for run in runs if run.has_times)])
    if not len(live) or not len(peaks):
        return np.nan
    near = peaks[:, None] + [-seconds, seconds]
    spans = live, intervals.intersect(live, [time - _HOUR / 2, time + _HOUR / 2])
    return max(
        float(np.diff(intervals.intersect(near, span)).sum() / np.diff(span).sum()) for span in spans if len(span)
    )


def kin(runs: list[Run], run: Run, detector: str) -> list[Run]:
    """The runs of one detector that give names as this run does, since they are of its series."""
    series = {run.lineage.identity, *run.inherited.ancestors.tolist()} - {UNTRACED}
    return [
        other
        for other in runs
        if same_detector(other.detector, detector)
        and series & {other.lineage.identity, *other.inherited.ancestors.tolist()}
    ]
