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
from glitchclust.timing.trends import FEWEST_BINS, rank_correlations
from glitchclust.timing.value_ranges import Arrivals, Quantiles, busy_ranges, range_p_value, within_ranges
from glitchclust.witnesses.channel_log import ChannelLog
from glitchclust.witnesses.slow_channels import STEPS, Clock, SlowChannel, read_slow_channels
from glitchclust.witnesses.targets import LEVEL, Family, Targets

_DRAWN_CHANNELS = 3  # of each family, for its rate and for its frequency
_DRAWN_BINS = 40
_DRAWN_POINTS = 400
_TOGETHER = 64  # channels
_MOST_FREQUENCIES = 1000  # of a family that are tested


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
    table = _tested(list(activities.values()), list(channels.values()))
    shapes = [_of_values(activities[row.family], channels[row.channel]) for row in table[table["related"]].itertuples()]
    table = table.join(pd.DataFrame(shapes, table.index[table["related"]])).assign(bin_seconds=clock.bins.seconds)
    table = _in_order(table.reindex(columns=TREND_COLUMNS), list(activities))
    table = table.assign(**{column: table[column].astype(str).fillna("") for column in ("shape", "comes_at")})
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


def _tested(activities: list[_Activity], channels: list[SlowChannel]) -> pd.DataFrame:
    """A row for each pair that has a correlation.

    Each of the rate's two tests errs far less often than its p-value says, so the smaller needs no further correction.
    """
    tests = len(channels) * len(activities)
    tables = []
    with progress_bar("slow channels", len(channels)) as bar:
        for first in range(0, len(channels), _TOGETHER):
            some = channels[first : first + _TOGETHER]
            by_bin = np.array([channel.by_bin for channel in some])
            by_step = np.array([channel.by_step for channel in some])
            for activity, by_range in zip(activities, _range_p_values(activities, by_step, LEVEL / tests), strict=True):
                monotonic = rank_correlations(activity.rate, by_bin)
                p_value = np.minimum(np.minimum(monotonic.p_value, by_range) * tests, 1)
                names = {"family": activity.family.name, "channel": [channel.name for channel in some]}
                rate = monotonic._asdict() | {"p_value": p_value, "related": p_value < LEVEL}
                tables.append(pd.DataFrame(names | rate | _of_frequency(activity.frequency, by_step, tests)))
            bar.update(len(some))
    return pd.concat(tables, ignore_index=True).dropna(subset="correlation")


def _range_p_values(activities: list[_Activity], by_step: np.ndarray, level: float) -> np.ndarray:
    """(families, channels). Neighbouring channels mostly have the same gaps, and then share the families' work."""
    p_values = np.empty((len(activities), len(by_step)))
    present = np.zeros(STEPS, bool)
    for at, values in enumerate(by_step):
        if (present != np.isfinite(values)).any():
            present = np.isfinite(values)
            families = [Arrivals(activity.counts[present]) for activity in activities]
        channel = Quantiles(values[present])
        p_values[:, at] = [range_p_value(channel, family, level) for family in families]
    return p_values


def _of_values(activity: _Activity, channel: SlowChannel) -> dict[str, Any]:
    """The columns that say at which values the family comes."""
    present = np.isfinite(channel.by_step)
    values = channel.by_step[present]
    counts = activity.counts[present]
    ranges = busy_ranges(values, counts)
    inside = within_ranges(values, ranges)
    has_lowest = bool(inside[np.argmin(values)])
    has_highest = bool(inside[np.argmax(values)])
    shapes = {(False, True): RISES, (True, False): FALLS, (True, True): DIPS, (False, False): PEAKS}
    return {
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


def _of_frequency(frequency: np.ndarray, by_step: np.ndarray, tests: int) -> dict[str, Any]:
    """A beat's frequency follows the distance from the value at which it is zero, so that is tried as well."""
    steps = thin(np.flatnonzero(np.isfinite(frequency)), _MOST_FREQUENCIES)
    if len(steps) < FEWEST_BINS:
        return {"frequency_related": False, "frequency_shape": ""}
    values = by_step[:, steps]
    middles = pd.DataFrame(values).median(axis=1).to_numpy()
    straight = rank_correlations(frequency[steps], values)
    folded = rank_correlations(frequency[steps], np.abs(values - middles[:, None]))
    is_folded = (folded.p_value < straight.p_value) & (np.abs(folded.correlation) > np.abs(straight.correlation))
    correlation = np.where(is_folded, folded.correlation, straight.correlation)
    p_value = np.minimum(2 * tests * np.where(is_folded, folded.p_value, straight.p_value), 1)
    shape = np.where(is_folded, np.where(correlation > 0, DIPS, PEAKS), np.where(correlation > 0, RISES, FALLS))
    return {
        "frequency_related": p_value < LEVEL,
        "frequency_shape": np.where(p_value < LEVEL, shape, ""),
        "frequency_correlation": correlation,
        "frequency_p_value": p_value,
    }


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
