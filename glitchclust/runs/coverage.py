"""The times over which a run's rates are taken."""

import numpy as np

from glitchclust.base.intervals import coalesce

_SILENCE = 30  # mean intervals between snippets; the detector is taken to be off during a longer one


def coverage(live: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The live segments (n, 2). Snippets have none, so their sorted times stand in, if these are not NaN."""
    if len(live) or len(times) < 2 or not times[-1] > times[0]:
        return live
    step = (times[-1] - times[0]) / (len(times) - 1)
    return coalesce(times[:, None] + [-step / 2, step / 2], _SILENCE * step)
