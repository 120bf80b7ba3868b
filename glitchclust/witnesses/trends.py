"""Each family's rate and peak frequency against each slow channel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glitchclust.base.progress import progress_bar
from glitchclust.base.rows import thin
from glitchclust.inputs.auxiliary.archive import Wanted
from glitchclust.runs.witness_searches import DIPS, FALLS, PEAKS, RISES, TREND, TREND_COLUMNS, Dependence, TrendSearch
from glitchclust.timing.trends import rank_correlation
from glitchclust.timing.value_ranges import Quantiles, busy_ranges, range_p_value, within_ranges
from glitchclust.witnesses.channel_log import ChannelLog
from glitchclust.witnesses.slow_channels import STEPS, Clock, SlowChannel, read_slow_channels
from glitchclust.witnesses.targets import LEVEL, Family, Targets

_DRAWN_CHANNELS = 3  # of each family, for its rate and for its frequency
_DRAWN_BINS = 40
_DRAWN_POINTS = 400
_NOTHING = {"shape": "", "comes_at": "", "frequency_shape": ""}


@dataclass(frozen=True)
class _Activity:
    """A family over the live time."""

    family: Family
    rate: np.ndarray  # (bins,)
    counts: np.ndarray  # (steps,)
    frequency: np.ndarray  # (steps,) the mean of its members' peak frequencies; NaN where it has none


def search_trends(targets: Targets, trends: Any, wanted: Wanted) -> TrendSearch:
    """For each family, a row for each slow channel."""
    clock = Clock(targets.live)
    channel_log = ChannelLog(TREND)
    channels = {channel.name: channel for channel in read_slow_channels(trends, wanted, clock, channel_log)}
    used = channel_log.table("slow channel")
    activities = {name: _activity(family, targets.frequencies, clock) for name, family in targets.families.items()}
    tests = len(channels) * len(activities)
    rows = []
    with progress_bar("slow channels", len(channels)) as bar:
        for channel in channels.values():
            quantiles = Quantiles(channel.by_step[np.isfinite(channel.by_step)])
            for activity in activities.values():
                names = {"family": activity.family.name, "channel": channel.name, "bin_seconds": clock.bins.seconds}
                rate = _of_rate(activity, channel, quantiles, tests)
                rows.append(_NOTHING | names | rate | _of_frequency(activity, channel, tests))
            bar.update()
    table = _in_order(pd.DataFrame(rows, columns=TREND_COLUMNS).dropna(subset="correlation"), list(activities))
    dependences = [
        _dependence(activities[row["family"]], channels[row["channel"]], clock, row)
        for row in _drawn_rows(table).to_dict("records")
    ]
    return TrendSearch(targets.members, used, table, dependences)


def _in_order(table: pd.DataFrame, families: list[str]) -> pd.DataFrame:
    """Of a family's related channels, the first is the one whose value tells most about when the family comes."""
    share = table["share"].to_numpy(float)
    time_share = table["time_share"].to_numpy(float)
    information = special.rel_entr(share, time_share) + special.rel_entr(1 - share, 1 - time_share)
    keys = table["p_value"], -np.nan_to_num(information), pd.Index(families).get_indexer(table["family"])
    return table.iloc[np.lexsort(keys)].reset_index(drop=True)


def _activity(family: Family, frequencies: np.ndarray, clock: Clock) -> _Activity:
    steps = clock.steps_of(family.times)
    frequency = pd.Series(frequencies[family.rows]).groupby(steps).mean().reindex(range(STEPS)).to_numpy()
    return _Activity(family, clock.bins.rate(family.times), np.bincount(steps, minlength=STEPS), frequency)


def _of_rate(activity: _Activity, channel: SlowChannel, quantiles: Quantiles, tests: int) -> dict[str, Any]:
    """Each of the two tests errs far less often than its p-value says, so the smaller needs no further correction."""
    monotonic = rank_correlation(activity.rate, channel.by_bin)
    counts = activity.counts[np.isfinite(channel.by_step)]
    p_value = min(np.fmin(monotonic.p_value, range_p_value(quantiles, counts, LEVEL / tests)) * tests, 1.0)
    row = monotonic._asdict() | {"p_value": p_value, "related": p_value < LEVEL}
    if p_value >= LEVEL:
        return row
    values = quantiles.values
    ranges = busy_ranges(values, counts)
    inside = within_ranges(values, ranges)
    has_lowest = bool(inside[np.argmin(values)])
    has_highest = bool(inside[np.argmax(values)])
    shapes = {(False, True): RISES, (True, False): FALLS, (True, True): DIPS, (False, False): PEAKS}
    return row | {
        "shape": shapes[has_lowest, has_highest],
        "comes_at": _ranges_text(ranges, channel),
        "low": float(ranges[0, 0]) + channel.offset,
        "high": float(ranges[0, 1]) + channel.offset,
        "share": counts[inside].sum() / counts.sum(),
        "time_share": inside.mean(),
    }


def _ranges_text(ranges: np.ndarray, channel: SlowChannel) -> str:
    """With as many figures as it takes to tell a fiftieth of the channel's swing, and the ends of a range apart."""
    lowest = np.nanmin(channel.by_step)
    highest = np.nanmax(channel.by_step)
    widths = np.diff(ranges)
    finest = min(np.nanstd(channel.by_step) / 50, widths[widths > 0].min(initial=np.inf) / 5)
    decimals = -int(np.floor(np.log10(finest)))

    def number(value: float) -> str:
        return f"{round(float(value) + channel.offset, decimals) + 0:.12g}"

    def words(low: float, high: float) -> str:
        if low == high:
            return f"at {number(low)}"
        if low == lowest or high == highest:
            return f"below {number(high)}" if low == lowest else f"above {number(low)}"
        return f"from {number(low)} to {number(high)}"

    return " or ".join(words(low, high) for low, high in sorted(ranges.tolist()))


def _of_frequency(activity: _Activity, channel: SlowChannel, tests: int) -> dict[str, Any]:
    """A beat's frequency follows the distance from the value at which it is zero, so that is tried as well."""
    present = np.isfinite(activity.frequency) & np.isfinite(channel.by_step)
    if not present.any():
        return {"frequency_related": False}
    values = channel.by_step[present]
    straight = rank_correlation(activity.frequency[present], values)
    folded = rank_correlation(activity.frequency[present], np.abs(values - np.median(values)))
    is_folded = folded.p_value < straight.p_value and abs(folded.correlation) > abs(straight.correlation)
    best = folded if is_folded else straight
    p_value = np.minimum(2 * best.p_value * tests, 1)
    row = {
        "frequency_related": bool(p_value < LEVEL),
        "frequency_correlation": best.correlation,
        "frequency_p_value": p_value,
    }
    falling, rising = (PEAKS, DIPS) if is_folded else (FALLS, RISES)
    return row | {"frequency_shape": rising if best.correlation > 0 else falling} if p_value < LEVEL else row


def _drawn_rows(table: pd.DataFrame) -> pd.DataFrame:
    by_rate = table[table["related"]].groupby("family").head(_DRAWN_CHANNELS)
    by_frequency = (
        table[table["frequency_related"]].sort_values("frequency_p_value").groupby("family").head(_DRAWN_CHANNELS)
    )
    return table.loc[by_rate.index.union(by_frequency.index)]


def _dependence(activity: _Activity, channel: SlowChannel, clock: Clock, row: dict[Any, Any]) -> Dependence:
    present = np.isfinite(channel.by_step)
    values = channel.by_step[present]
    counts = activity.counts[present]
    edges = np.zeros(0)
    rates = np.zeros(0)
    ranges = np.zeros((0, 2))
    if row["related"]:
        ranges = busy_ranges(values, counts).astype(float)
        edges = _edges(values.astype(float), ranges)
        hours = np.histogram(values, edges)[0] * clock.step_seconds / 3600
        rates = np.histogram(values, edges, weights=counts)[0] / np.where(hours > 0, hours, np.inf)
    steps = np.flatnonzero(present & np.isfinite(activity.frequency) & row["frequency_related"])
    steps = thin(steps, _DRAWN_POINTS)
    return Dependence(
        family=activity.family.name,
        channel=channel.name,
        rows=activity.family.source_rows,
        unit=channel.unit,
        edges=edges + channel.offset,
        rates=rates,
        ranges=ranges + channel.offset,
        values=channel.by_step[steps].astype(float) + channel.offset,
        frequencies=activity.frequency[steps],
    )


def _edges(values: np.ndarray, ranges: np.ndarray) -> np.ndarray:
    """Of bins that each have about as much time, less a few outliers at each end; or else one for each state."""
    levels = np.unique(values)
    if len(levels) <= _DRAWN_BINS:
        return np.unique(levels[:, None] + np.diff(levels).min() * np.array([-0.4, 0.4]))
    edges = np.quantile(values, np.linspace(0.005, 0.995, _DRAWN_BINS + 1))
    ends = ranges.ravel().clip(edges[0], edges[-1])
    nearest = np.abs(edges - ends[:, None]).argmin(axis=1)
    return np.unique(np.r_[edges[[0, -1]], np.delete(edges, nearest), ends])
