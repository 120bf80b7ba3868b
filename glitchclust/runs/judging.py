"""Which of a run's figures are news, against those of the runs before it. docs/history.md has the method."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import special

from glitchclust.families.digest import BAND_CENTRES, BAND_EDGES, MEASURES, Digest
from glitchclust.families.parts import is_named
from glitchclust.families.recent import ESTABLISHED, Recent
from glitchclust.timing import changes, storms
from glitchclust.timing.changes import FIRST, ODD, WINDOWS, Comparison, Model, Track
from glitchclust.timing.rates import wall_clock
from glitchclust.timing.recurrence import Recurrence

LEVEL = 0.01  # the share of ordinary runs that may have an item of one kind
_RATE_LEVEL = 0.05  # the same for a family's rate, whose test seldom uses all of it
DETECTOR = -1  # in place of a family's row
_KINDS = ("new", "storm", "absent", "rise", "fall", "drift", "periodic")  # in the order of telling

# How much ordinary runs are expected to differ, until a series shows otherwise, and the least ratio worth telling.
_RATES = Model(changes.between_rates, scatter=0.3, doubt=0.35)
_ALL_RATES = Model(changes.between_rates, scatter=0.15, doubt=0.45)
_RATE_RATIO = 1.5
_NOISE = Model(changes.between_measures, scatter=0.05, doubt=0.45)
_NOISE_RATIO = 1.25
_MEDIAN_SCATTERS = np.array([0.02, 0.05, 0.07])  # of the MEASURES
_MEDIAN_RATIOS = np.array([1.1, 1.3, 1.3])

_MEDIAN_VARIANCE = 2  # of the families' median rate, over that of their sum
_RECURRING = 10  # episodes in the recent runs, which make a family although no run had many
_STRAYS = 2  # glitches that any family may gain from a neighbour, or lose to it, in a run
_FEWEST = 6  # glitches or episodes that it takes to show anything
_STORM_SIZE = 20  # glitches
_STORM_RATIO = 5  # to the family's calm rate
_STORM_RECORD = 3  # to the upper quartile of its earlier peaks
_STEP_RATIO = 3  # within a run
_SAME_PERIOD = 0.1


@dataclass(frozen=True)
class Item:
    """One piece of news. Runs are given by their place among the recent ones."""

    row: int  # of the family, or DETECTOR
    kind: str
    now: float
    before: float
    chance: float
    quoted: int | None = None  # the run that gave `before`
    typical: bool = False  # whether that run stands for several
    first: int = -1  # the run with which the change began
    measure: str = "rate"  # what `now` and `before` are: or one of the MEASURES, "asd" or "period"
    stretch: np.ndarray | None = None  # (2,) GPS times within the run; for the noise, Hz
    glitches: int = 0  # within that stretch
    example: int = 0  # for the detector: the family, or the band, whose figures these are
    families: list[int] = field(default_factory=list)  # for the detector: those that it concerns


@dataclass(frozen=True)
class Verdict:
    items: list[Item]
    recent: Recent  # ending with this run, and marked with its news


def judge(before: Recent, today: Digest, recurrences: Mapping[int, Recurrence], has_catalog: bool) -> Verdict:
    """`before` has today's rows. `recurrences` are by row."""
    recent = before.extended(today)
    new = _new_rows(recent)
    if not has_catalog:
        new |= np.array([is_named(name) for name in today.figures["name"]], bool) & (today.figures["count"] > 0)
    items = [_new(recent, row) for row in np.flatnonzero(new).tolist()] if has_catalog else []
    recent.figures["mark"][new, :-1] = ODD
    if len(today.coverage):
        followed = recent.established | (new & (not has_catalog))
        items += _rate_news(recent, today, followed)
        noise = _noise_news(recent, today)
        items += noise + _drifts(recent, followed, noise, [item.row for item in items if item.kind == "storm"])
        items += _periods(recent, recurrences)
    names = [*today.figures["name"], ""]
    items.sort(
        key=lambda item: (item.row != DETECTOR, _KINDS.index(item.kind), np.nan_to_num(item.chance), names[item.row])
    )
    return Verdict(items, replace(recent, established=recent.established | new))


def hourly(recent: Recent) -> np.ndarray:
    """(rows, runs) glitches per live hour."""
    return recent.figures["count"] / (recent.seconds / 3600)


def _new_rows(recent: Recent) -> np.ndarray:
    """The families that have just become more than a handful."""
    today = recent.figures[:, -1]
    recurring = np.nansum(recent.figures["episodes"], axis=1) >= _RECURRING
    return ~recent.established & ((today["episodes"] >= ESTABLISHED) | (today["count"] >= _STORM_SIZE) | recurring)


def _new(recent: Recent, row: int) -> Item:
    rates = hourly(recent)[row]
    episodes = recent.figures["episodes"][row]
    counted = np.flatnonzero(np.isfinite(rates * episodes))
    if len(counted) < 2 or np.isnan(rates[-1]):
        return Item(row, "new", rates[-1], np.nan, np.nan)
    share = recent.seconds[-1] / recent.seconds[counted].sum()
    chance = special.bdtrc(episodes[-1] - 1, int(episodes[counted].sum()), share)
    return Item(row, "new", rates[-1], rates[counted[-2]], chance, first=int(np.argmax(episodes > 0)))


def _rate_news(recent: Recent, today: Digest, followed: np.ndarray) -> list[Item]:
    """One item at the most for each family, and one for those that changed together."""
    marks = recent.figures["mark"]
    ordinary = np.where(marks == ODD, np.nan, recent.figures["clump"])[:, :-1]
    usual_clump = _quantile(ordinary, 0.75)  # a run of few clumps seldom has a large one
    clump = np.fmax(np.fmax(recent.figures["clump"], usual_clump[:, None]), 1)
    error = clump / (recent.seconds / 3600)
    track = Track(_RATES, np.where(followed[:, None], hourly(recent), np.nan), error, 1 / error)
    marks[:] = changes.settled(track, marks)
    found = changes.compare(track, marks)
    changed = changes.significant(found, _worthy(found, recent), _RATE_LEVEL)
    items = {row: _rate_item(track, found, row, *how) for row, how in changed.items()}
    peaks = {row: _peak_item(recent, today, found, row, usual_clump[row]) for row in _peaked(recent, today, followed)}
    items |= {row: item for row, item in peaks.items() if item}
    if common := _common_change(recent, track, found, items):
        items = common
        marks[followed, items[DETECTOR].first] = FIRST
    for row, item in items.items():
        if item.kind == "storm":
            marks[row, -1] = ODD
        elif row != DETECTOR and item.stretch is None:
            marks[row, item.first] = FIRST
    return list(items.values())


def _hours(recent: Recent) -> np.ndarray:
    """(runs,) of live time, from the start of each run on."""
    return recent.seconds[::-1].cumsum()[::-1] / 3600


def _worthy(found: Comparison, recent: Recent) -> np.ndarray:
    """(rows, windows) whether a difference is more than a few stray glitches, in the window and in its latest run."""
    hours = _hours(recent)
    enough = np.abs(found.now - found.before) * hours[found.first] >= _FEWEST + _STRAYS * WINDOWS
    lasting = np.abs(hourly(recent)[:, -1:] - found.before) * hours[-1] >= _STRAYS
    return enough & lasting & (np.abs(found.shift) >= np.log(_RATE_RATIO))


def _item(kind: str, track: Track, found: Comparison, row: int, window: int, chance: float) -> Item:
    quoted = int(found.typical[row, window])
    return Item(
        row=row,
        kind=kind,
        now=track.value[row, -1],
        before=track.value[row, quoted],
        chance=chance,
        quoted=quoted,
        typical=bool(found.baseline_runs[row, window] > 1),
        first=int(found.first[row, window]),
    )


def _rate_item(track: Track, found: Comparison, row: int, window: int, chance: float) -> Item:
    kind = "rise" if found.shift[row, window] > 0 else "fall" if track.value[row, -1] else "absent"
    return _item(kind, track, found, row, window, chance)


def _common_change(recent: Recent, track: Track, found: Comparison, items: dict[int, Item]) -> dict[int, Item]:
    """If nearly all families moved one way: an item of the detector, and those of `items` that it does not explain."""
    marks = recent.figures["mark"]
    telling = found.before[:, 0] * recent.seconds[-1] / 3600 > _STRAYS + 1
    if not changes.together(telling, telling):
        return {}
    # The detector's rate is that of all these families, each changed as the median one has.
    usual = found.before[telling, :1]
    rate = usual.sum() * _quantile((track.value[telling] / usual).T, 0.5)[None]
    error = _MEDIAN_VARIANCE * _quantile(track.error[telling].T, 0.5)[None]
    shared = np.median(marks[telling], axis=0, keepdims=True)
    common = changes.compare(Track(_ALL_RATES, rate, error, 1 / error), shared)
    among = found.before * _hours(recent)[found.first] > _STRAYS + 1
    along = among & np.where(
        common.shift > 0, found.now >= _RATE_RATIO * found.before, _RATE_RATIO * found.now <= found.before
    )
    quotable = along & (found.shift != 0)
    worthy = changes.together(along, among) & quotable.any(axis=0) & (np.abs(common.shift) >= np.log(_RATE_RATIO))
    if not (changed := changes.significant(common, worthy, LEVEL)):
        return {}
    window, chance = changed[0]
    rows = np.flatnonzero(quotable[:, window])
    by_shift = sorted(rows, key=lambda row: (abs(found.shift[row, window]), recent.figures["name"][row, -1]))
    example = int(by_shift[(len(rows) - 1) // 2])
    item = _item("rise" if common.shift[0, window] > 0 else "fall", track, found, example, window, chance)
    # What each family would have had, had it only gone along.
    ratio = max(common.now[0, window] / common.before[0, window], 1e-3)
    scale = np.where(np.arange(len(recent.seconds)) < item.first, ratio, 1)
    apart = changes.compare(replace(track, value=track.value * scale, error=track.error * scale), marks)
    own = changes.significant(apart, _worthy(apart, recent) & (np.sign(apart.shift) == np.sign(found.shift)), LEVEL)
    kept = {row: one for row, one in items.items() if row in own or one.kind == "storm"}
    return {
        DETECTOR: replace(item, row=DETECTOR, example=example, families=np.flatnonzero(along[:, window]).tolist())
    } | kept


def _peaked(recent: Recent, today: Digest, followed: np.ndarray) -> list[int]:
    """The families whose peak is large, and larger than they are wont to have."""
    record = _STORM_RECORD * _quantile(recent.figures["excess"][:, :-1], 0.75)
    return np.flatnonzero(followed & (today.peaks.excess >= np.fmax(record, _STORM_SIZE))).tolist()


def _peak_item(recent: Recent, today: Digest, found: Comparison, row: int, usual_clump: float) -> Item | None:
    """A storm. A longer peak is left to the comparison between runs, or is a rise or a fall if there is none."""
    start, stop, inside, outside, deviance = (values[row] for values in today.peaks)
    rates = hourly(recent)[row]
    quoted = int(found.typical[row, 0]) if found.baseline_runs[row, 0] else None
    before = np.nan if quoted is None else rates[quoted]
    if stop - start <= storms.BINS / 3:
        kind = "storm"
        stands_out = inside >= _STORM_RATIO * np.fmax(outside, before * today.seconds / 3600 / storms.BINS)
    else:
        kind = "rise" if start else "fall"
        stands_out = quoted is None and inside >= _STEP_RATIO * outside
    chance = len(today.events) * storms.chance_of_peak(today.counts[row], start, stop, deviance, usual_clump)
    if not stands_out or chance >= LEVEL:
        return None
    events = today.events[row]
    ends = storms.exact_peak(events, today.seconds, start, stop)
    return Item(
        row=row,
        kind=kind,
        now=rates[-1],
        before=before,
        chance=chance,
        quoted=quoted,
        typical=bool(found.baseline_runs[row, 0] > 1),
        stretch=wall_clock(today.coverage, ends),
        glitches=int(np.sum((events >= ends[0]) & (events <= ends[1]))),
    )


def _noise_news(recent: Recent, today: Digest) -> list[Item]:
    """The band that changed most, with the range about it that changed alike."""
    marks = recent.noise["mark"]
    track = changes.measures(_NOISE, recent.noise["asd"], recent.noise["error"])
    marks[:] = changes.settled(track, marks)
    found = changes.compare(track, marks)
    changed = changes.significant(found, np.abs(found.shift) >= np.log(_NOISE_RATIO), LEVEL)
    if not changed:
        return []
    band = max(changed, key=lambda band: abs(found.shift[band, changed[band][0]]))
    window = changed[band][0]
    item = _item("drift", track, found, band, window, min(chance for _, chance in changed.values()))
    marks[:, item.first] = FIRST
    unlike = np.flatnonzero(found.shift[:, window] * np.sign(found.shift[band, window]) < np.log(_NOISE_RATIO) / 2)
    low = BAND_EDGES[unlike[unlike < band].max(initial=-1) + 1]
    high = BAND_EDGES[unlike[unlike > band].min(initial=len(BAND_CENTRES))]
    pitch = today.figures["median"][:, MEASURES.index("peak_frequency")]
    within = np.flatnonzero(recent.established & (pitch - today.bandwidth < high) & (pitch + today.bandwidth > low))
    return [
        replace(item, row=DETECTOR, measure="asd", example=band, stretch=np.r_[low, high], families=within.tolist())
    ]


def _drifts(recent: Recent, followed: np.ndarray, noise: list[Item], stormy: list[int]) -> list[Item]:
    """One item at the most for each family. A storm, or a change in the noise, moves medians but is told already."""
    figures = recent.figures
    rows, runs = figures.shape
    for item in noise:
        figures["median_mark"][item.families, item.first] = FIRST
    figures["median_mark"][stormy, -1] = ODD
    enough = (followed[:, None] & (figures["episodes"] >= _FEWEST))[..., None] & np.isfinite(figures["median_error"])
    value, error, marks, episodes = (
        np.broadcast_to(array, enough.shape).transpose(0, 2, 1).reshape(rows * len(MEASURES), runs)
        for array in (
            np.where(enough, figures["median"], np.nan),
            figures["median_error"],
            figures["median_mark"],
            np.maximum(figures["episodes"], 1)[..., None],
        )
    )
    # A few glitches can lie close together by chance.
    error = np.fmax(error, _quantile(error * episodes + 0 * value, 0.5)[:, None] / episodes)
    model = Model(changes.between_measures, np.tile(_MEDIAN_SCATTERS, rows), _NOISE.doubt)
    track = changes.measures(model, value, error)
    marks = changes.settled(track, marks)
    figures["median_mark"] = marks.reshape(rows, len(MEASURES), runs).transpose(0, 2, 1)
    found = changes.compare(track, marks)
    worthy = np.abs(found.shift) >= np.log(np.tile(_MEDIAN_RATIOS, rows))[:, None]
    items: dict[int, Item] = {}
    for index, how in changes.significant(found, worthy, LEVEL).items():
        row, measure = divmod(index, len(MEASURES))
        item = replace(_item("drift", track, found, index, *how), row=row, measure=MEASURES[measure])
        figures["median_mark"][row, items.setdefault(row, item).first] = FIRST
    return list(items.values())


def _periods(recent: Recent, recurrences: Mapping[int, Recurrence]) -> list[Item]:
    """Those that no recent run has shown."""
    items = []
    periods = recent.figures["period"]
    for row, found in recurrences.items():
        if found.periodic and (chance := found.p * len(recurrences)) < LEVEL:
            if not np.any(np.abs(periods[row] / found.period - 1) < _SAME_PERIOD):
                items.append(Item(row, "periodic", found.period, np.nan, chance, measure="period"))
            periods[row, -1] = found.period
    return items


def _quantile(values: np.ndarray, share: float) -> np.ndarray:
    """Of each row's numbers, the one at or just above this quantile; NaN if it has none. numpy's loops over rows."""
    ranked = np.column_stack([np.sort(values, axis=1), np.full(len(values), np.nan)])
    place = np.ceil(share * (np.sum(~np.isnan(values), axis=1) - 1)).astype(int)
    return ranked[np.arange(len(values)), place]
