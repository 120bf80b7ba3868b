"""Which glitch each of some given times means."""

import numpy as np

from glitchclust.inputs.strain.file import TIME_TOLERANCE
from glitchclust.waveform.measure import Glitches

TOLERANCE = 0.5  # seconds

_CANDIDATES = 4  # times on each side of a glitch that may be matched with it


def match_glitches(
    times: np.ndarray, glitches: Glitches, tolerance: float = TOLERANCE, *, trains: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Rows (n,) of `glitches`, ascending, and of `times`, in any order, paired one to one, the closest first.

    A time must be within `tolerance` seconds of the glitch's peak or trigger or, with `trains`, lie within its train.
    """
    order = np.argsort(times, kind="stable")
    given = np.asarray(times, float)[order]
    own = np.column_stack([glitches["gps_time"], glitches["window_time"]])
    near = np.searchsorted(given, own)[..., None] + np.arange(-_CANDIDATES, _CANDIDATES)
    candidates = np.r_[np.inf, given, np.inf][np.clip(near + 1, 0, len(given) + 1)]  # those beyond an end are too far
    distance = np.abs(candidates - own[..., None])
    # A window is centred on the sample nearest to its trigger.
    close = distance <= tolerance + np.array([[TIME_TOLERANCE], [1 / glitches.sample_rate]])
    if trains:
        start = glitches["train_start"][:, None, None]
        end = glitches["train_end"][:, None, None]
        close |= (start <= candidates) & (candidates <= end)
    close &= np.isfinite(distance)
    ranks = np.argsort(distance[close], kind="stable")
    partner = [-1] * len(own)
    taken = set()
    for row, candidate in zip(close.nonzero()[0][ranks].tolist(), near[close][ranks].tolist(), strict=True):
        if partner[row] < 0 and candidate not in taken:
            partner[row] = candidate
            taken.add(candidate)
    partners = np.array(partner, int)
    return np.flatnonzero(partners >= 0), order[partners[partners >= 0]]
