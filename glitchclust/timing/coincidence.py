"""Whether a channel's triggers keep time with a family's glitches, against the seconds around each glitch.

A trial is an SNR threshold and a window of lags. Every trial is scored quickly, as if the glitches were
independent; the few that could matter are then tested exactly, with each burst of glitches shifted as a whole.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glitchclust.base import intervals
from glitchclust.base.jit import kernel
from glitchclust.timing.clock_grid import fair_widths, grid_strength
from glitchclust.timing.shifts import SMALLEST_P, chance_of_total, laws_of

REACH = 4.0  # seconds of lag, on each side, within which the windows lie
SURROUNDINGS = 32.0  # seconds, on each side, that give the background
WIDTHS = 2.0 ** np.arange(-6, 3)  # powers of two, so that the wider ones hold whole steps of any generator's grid
THRESHOLDS = np.array([0.0, 8, 12, 20, 50, 100])

_OPTIMISM = np.log(1000)  # by how much the exact test may beat the quick score
_POSITIONS = np.rint(4 * REACH / WIDTHS).astype(np.int64) - 1  # of each width's windows, which overlap by half


@dataclass(frozen=True)
class Triggers:
    times: np.ndarray  # (n,) sorted
    snr: np.ndarray  # (n,) 0 where unknown

    def above(self, threshold: float) -> np.ndarray:
        return self.times[self.snr >= threshold]

    @cached_property
    def grid(self) -> np.ndarray:
        return grid_strength(self.times)


@dataclass(frozen=True)
class Members:
    """The glitches of one family at whose times a channel has data."""

    rows: np.ndarray  # (n,) of the family's glitches
    times: np.ndarray  # (n,) sorted
    bursts: np.ndarray  # (n,) from 0, in order
    earliest: np.ndarray  # (n,) the least lag at which the glitch's whole burst has data; at most 0
    latest: np.ndarray  # (n,) likewise the greatest


@dataclass(frozen=True)
class Trial:
    threshold: float
    lag: float  # of the window's middle; positive where the channel follows the glitch
    width: float


def members_within(times: np.ndarray, bursts: np.ndarray, known: np.ndarray) -> Members:
    """Those of the sorted times (n,), in numbered bursts (n,), that lie in the sorted, disjoint segments (m, 2)."""
    rows = np.flatnonzero(intervals.contains(known, times))
    times = times[rows]
    segment = np.searchsorted(known[:, 0], times, "right") - 1
    starts = np.diff(bursts[rows] + segment, prepend=-1) != 0
    bursts = np.cumsum(starts) - 1
    first = times[starts]
    last = times[np.roll(starts, -1)]
    earliest = np.maximum(known[segment, 0] - first[bursts], -SURROUNDINGS)
    return Members(rows, times, bursts, earliest, np.minimum(known[segment, 1] - last[bursts], SURROUNDINGS))


def best_trial(members: Members, triggers: Triggers, level: float) -> tuple[Trial, float] | None:
    """The most significant trial and its p-value, corrected for all the trials, if that is at most `level`."""
    scores, chosen = _quick_scores(
        members.times, members.earliest, members.latest, triggers.times, triggers.snr, _LOG_WEIGHTS
    )
    if scores.max() + _OPTIMISM < -np.log(level):
        return None
    scores[~fair_widths(WIDTHS, grid_strength(members.times), triggers.grid)] = -np.inf
    best = None
    least = level
    for scale in np.argsort(-scores):
        if least <= SMALLEST_P or scores[scale] + _OPTIMISM < -np.log(least):
            break
        threshold, position = chosen[scale]
        trial = Trial(THRESHOLDS[threshold], (position + 1) * WIDTHS[scale] / 2 - REACH, WIDTHS[scale])
        if (p_value := shift_test(members, triggers, trial) / np.exp(_LOG_WEIGHTS[scale, position])) < least:
            best = trial
            least = p_value
    return (best, max(least, SMALLEST_P)) if best else None


def _log_weights() -> np.ndarray:
    """(widths, positions): each trial's share of the false alarms. All widths get the same, and small lags more."""
    weights = np.ones((len(WIDTHS), _POSITIONS.max()))
    for scale, (width, count) in enumerate(zip(WIDTHS, _POSITIONS, strict=True)):
        nearness = 1 / (width + np.abs(np.arange(1, count + 1) * width / 2 - REACH))
        weights[scale, :count] = nearness / nearness.sum()
    return np.log(weights / len(WIDTHS) / len(THRESHOLDS))


_LOG_WEIGHTS = _log_weights()


@kernel
def _quick_scores(
    times: np.ndarray,
    earliest: np.ndarray,
    latest: np.ndarray,
    triggers: np.ndarray,
    snr: np.ndarray,
    log_weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """For each width, the best weighted Chernoff exponent (widths,), and its threshold and position (widths, 2)."""
    scores = np.full(len(WIDTHS), -np.inf)
    chosen = np.zeros((len(WIDTHS), 2), np.int64)
    firsts = np.searchsorted(triggers, times + earliest)
    stops = np.searchsorted(triggers, times + latest)
    for threshold in range(len(THRESHOLDS)):
        hits = np.zeros(log_weights.shape, np.int32)
        expected = np.zeros(len(WIDTHS))
        exposed = 0
        for glitch in range(len(times)):
            span = latest[glitch] - earliest[glitch]
            previous = -np.inf
            for trigger in range(firsts[glitch], stops[glitch]):
                if snr[trigger] < THRESHOLDS[threshold]:
                    continue
                lag = triggers[trigger] - times[glitch]
                for scale, width in enumerate(WIDTHS):
                    expected[scale] += min(lag - previous, width) / span
                    if -REACH <= lag < REACH:
                        last = int((lag + REACH) * 2 / width)
                        for position in range(max(last - 1, 0), min(last + 1, _POSITIONS[scale])):
                            hits[scale, position] += previous < position * width / 2 - REACH
                previous = lag
            exposed += previous > -np.inf
        for scale in range(len(WIDTHS)):
            mean = expected[scale]
            for position in range(_POSITIONS[scale]):
                count = hits[scale, position]
                if count > mean:
                    score = count * np.log(count / mean) + log_weights[scale, position]
                    if count < exposed:
                        score += (exposed - count) * np.log((exposed - count) / (exposed - mean))
                    if score > scores[scale]:
                        scores[scale] = score
                        chosen[scale, 0] = threshold
                        chosen[scale, 1] = position
    return scores, chosen


def shift_test(members: Members, triggers: Triggers, trial: Trial) -> float:
    """The chance that the window would see as many glitches, were it moved at random for each burst."""
    glitch, lags = _nearby(members, triggers, trial.threshold)
    seen = len(np.unique(glitch[(lags >= trial.lag - trial.width / 2) & (lags < trial.lag + trial.width / 2)]))
    if not seen:
        return 1.0
    return chance_of_total(_burst_laws(members, glitch, lags, trial.width), seen)


def chance_share(members: Members, triggers: Triggers, trial: Trial) -> float:
    """The share of the glitches that such a window sees at other lags."""
    glitch, lags = _nearby(members, triggers, trial.threshold)
    spans = (members.latest - members.earliest)[glitch]
    return min(float((_fresh_widths(glitch, lags, trial.width) / spans).sum()) / len(members.times), 1.0)


def _burst_laws(members: Members, glitch: np.ndarray, lags: np.ndarray, width: float) -> np.ndarray:
    """For each burst, the chances (bursts, counts) that a window placed at random sees 0, 1, ... of its glitches."""
    # The places of the window's middle at which each trigger is its glitch's first.
    ends = lags + width / 2
    places = np.r_[ends - _fresh_widths(glitch, lags, width), ends]
    burst = np.tile(members.bursts[glitch], 2)
    steps = np.repeat([1, -1], len(lags))
    order = np.lexsort((places, burst))
    burst = burst[order]
    seen = np.cumsum(steps[order])
    lengths = np.diff(places[order], append=0) / np.tile((members.latest - members.earliest)[glitch], 2)[order]
    laws = laws_of(burst, seen, lengths * (seen > 0))
    laws[:, 0] = np.maximum(1 - laws.sum(axis=1), 0)
    return laws / laws.sum(axis=1, keepdims=True)


def _fresh_widths(glitch: np.ndarray, lags: np.ndarray, width: float) -> np.ndarray:
    """How much of each trigger's window is not that of the same glitch's previous trigger."""
    return np.where(np.diff(glitch, prepend=-1) == 0, np.minimum(np.diff(lags, prepend=0), width), width)


def _nearby(members: Members, triggers: Triggers, threshold: float) -> tuple[np.ndarray, np.ndarray]:
    return lags_within(members.times, triggers.above(threshold), members.earliest, members.latest)


def pairs_within(
    times: np.ndarray, triggers: np.ndarray, earliest: np.ndarray | float, latest: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """The indices of every pair of a time (n,) and a sorted trigger (m,) between two lags, in order."""
    firsts = np.searchsorted(triggers, times + earliest)
    counts = np.searchsorted(triggers, times + latest) - firsts
    glitch = np.repeat(np.arange(len(times)), counts)
    return glitch, np.arange(len(glitch)) + (firsts - np.cumsum(counts) + counts)[glitch]


def lags_within(
    times: np.ndarray, triggers: np.ndarray, earliest: np.ndarray | float, latest: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """The glitch and the lag of each of those pairs."""
    glitch, trigger = pairs_within(times, triggers, earliest, latest)
    return glitch, triggers[trigger] - times[glitch]


def sees(times: np.ndarray, triggers: Triggers, trial: Trial) -> np.ndarray:
    """Whether each of the times (n,) has a trigger in the window."""
    loud = triggers.above(trial.threshold)
    middles = times + trial.lag
    return np.searchsorted(loud, middles + trial.width / 2) > np.searchsorted(loud, middles - trial.width / 2)


def veto_segments(triggers: Triggers, trial: Trial) -> np.ndarray:
    """For each trigger above the threshold, the times (n, 2) at which the window would see a glitch."""
    return triggers.above(trial.threshold)[:, None] - trial.lag + np.array([-0.5, 0.5]) * trial.width


def centred(times: np.ndarray, triggers: Triggers, trial: Trial) -> Trial:
    """The trial with its window moved off the grid, to the median of the lags within it."""
    half = trial.width / 2
    _, lags = lags_within(times, triggers.above(trial.threshold), trial.lag - half, trial.lag + half)
    return Trial(trial.threshold, round(float(np.median(lags)), 4), trial.width)
