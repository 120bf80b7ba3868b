"""From the news of each run to the times at which rates changed, and the steady levels between them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from glitchclust.base.intervals import contains
from glitchclust.histories.replay import Day
from glitchclust.runs.judging import DETECTOR, Item
from glitchclust.timing.changes import ODD
from glitchclust.timing.rates import live_clock, wall_clock
from glitchclust.timing.storms import exact_place

_SURE_ONSET = 0.05  # chance; a new family may have been too rare to show before


class Break(NamedTuple):
    """A time at which one level gives way to another."""

    about: float  # GPS times
    earliest: float
    latest: float
    chance: float = np.nan  # NaN for what was no news of this family: a return, or a change of the whole detector


@dataclass
class Course:
    """What the news said of one family's rate, or of the whole detector's."""

    breaks: list[Break] = field(default_factory=list)
    storms: list[np.ndarray] = field(default_factory=list)  # (2,) GPS times


@dataclass(frozen=True)
class Levels:
    edges: np.ndarray  # (levels + 1,) GPS times
    rates: np.ndarray  # (levels,) an hour
    chances: np.ndarray  # (levels - 1,) as in Break


def courses(days: Iterable[Day]) -> dict[int, Course]:
    """By the series' family, or DETECTOR."""
    found: dict[int, Course] = defaultdict(Course)
    on_trial: dict[int, int] = {}  # who changed in the run before, and the family whose mark shows if that lasted
    for day in days:
        if not len(day.digest.coverage):
            continue
        recent = day.verdict.recent
        families = np.r_[day.families, DETECTOR].tolist()
        returned = day.families[(recent.figures["mark"][:, -2:-1] == ODD).any(axis=1)]
        for family, witness in on_trial.items():
            if witness in returned:
                found[family].breaks.append(_exactly(recent.spans[-1, 0]))
        on_trial = {}
        for item in day.verdict.items:
            family = families[item.row]
            if item.kind == "storm" and item.stretch is not None:
                found[family].storms.append(item.stretch + np.array([0, 1e-3]))
            elif breaks := _breaks(item, recent.spans):
                found[family].breaks += breaks
                along = [families[row] for row in item.families]
                for other in along:
                    found[other].breaks.append(_exactly(breaks[0].about))
                if item.kind != "new":
                    on_trial |= {one: one for one in along} | {family: families[item.example] if along else family}
    return found


def _exactly(time: float, chance: float = np.nan) -> Break:
    return Break(time, time, time, chance)


def _breaks(item: Item, spans: np.ndarray) -> list[Break]:
    if item.measure != "rate" or not item.chance < _SURE_ONSET:
        return []
    if item.stretch is not None:
        return [_exactly(time, item.chance) for time in item.stretch]
    return [Break(spans[item.first, 0], spans[max(item.first - 1, 0), 0], spans[-1, 1], item.chance)]


def follow(times: np.ndarray, live: np.ndarray, starts: np.ndarray, breaks: list[Break]) -> Levels:
    """Of sorted times, seen in the `live` segments. The runs' `starts` are favoured for a change."""
    events = live_clock(live, times[contains(live, times)])
    total = np.diff(live).sum()
    breaks = sorted(breaks, key=lambda one: (one.about, np.isnan(one.chance)))
    about = live_clock(live, np.array([one.about for one in breaks]))
    places = [0.0]
    chances = []
    for at, one in enumerate(breaks):
        if at and about[at] == about[at - 1]:
            continue
        end = about[about > about[at]].min(initial=total)
        near = np.clip(live_clock(live, np.array([one.earliest, one.latest])), places[-1], end)
        place = exact_place(events, places[-1], end, near, live_clock(live, starts))
        if places[-1] < place < end:
            places.append(place)
            chances.append(one.chance)
    edges = np.r_[places, total]
    # A glitch at the very time of a change belongs to the side with the higher rate.
    low, high = (np.diff(events.searchsorted(edges, side)) / np.diff(edges) for side in ("left", "right"))
    rising = np.r_[True, np.diff(low + high) > 0, False]
    counts = np.diff(np.where(rising, events.searchsorted(edges), events.searchsorted(edges, "right")))
    return Levels(wall_clock(live, edges), 3600 * counts / np.diff(edges), np.array(chances))
