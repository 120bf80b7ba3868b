"""Each family's rate against each slow channel."""

from collections import defaultdict

import numpy as np
import pandas as pd

from glitchclust.base import intervals
from glitchclust.base.files import Paths
from glitchclust.inputs.auxiliary.files import list_archive
from glitchclust.inputs.auxiliary.trends import read_trends
from glitchclust.runs.witnesses import TREND, TREND_COLUMNS
from glitchclust.timing.trends import FEWEST_BINS, Bins, live_bins, rank_correlation
from glitchclust.witnesses.channels import Ledger
from glitchclust.witnesses.targets import Targets


def relate_trends(targets: Targets, paths: Paths, level: float, ledger: Ledger) -> dict[str, pd.DataFrame]:
    """For each family, a row for each slow channel, the most significant first."""
    bins = live_bins(targets.live)
    means = _binned(paths, targets.live, bins, ledger)
    tables = {}
    for name, family in targets.families.items():
        rate = bins.rate(family.times)
        rows = [(channel, *rank_correlation(rate, mean)) for channel, mean in means.items()]
        table = pd.DataFrame(rows, columns=["channel", "correlation", "p_value", "bins", "independent_bins"])
        table = table.dropna().sort_values("p_value", kind="stable", ignore_index=True)
        table["p_value"] = np.minimum(table["p_value"] * len(means) * len(targets.families), 1)
        tables[name] = table.assign(related=table["p_value"] < level, bin_seconds=bins.seconds)[TREND_COLUMNS]
    return tables


def _binned(paths: Paths, live: np.ndarray, bins: Bins, ledger: Ledger) -> dict[str, np.ndarray]:
    """Each channel's mean over the live time of each bin; NaN where it has no samples."""
    totals: dict[str, np.ndarray] = defaultdict(lambda: np.zeros((2, len(bins.live))))
    for path in list_archive(paths):
        for channel, times, values in read_trends(path, (live[0, 0], live[-1, 1]), ledger.complain):
            kept = intervals.contains(live, times) & np.isfinite(values)
            totals[channel] += bins.sums(times[kept], values[kept]), bins.sums(times[kept])
    means = {}
    for channel, (sums, counts) in totals.items():
        filled = (counts > 0) & (bins.live >= bins.seconds / 2)
        # Single precision keeps the rounding of the sums from ranking equal means.
        mean = (sums / np.where(filled, counts, np.nan)).astype(np.float32)
        if filled.sum() < FEWEST_BINS:
            ledger.complain(channel, f"it has data in fewer than {FEWEST_BINS} live bins of {bins.seconds:g} s")
        elif np.nanmin(mean) == np.nanmax(mean):
            ledger.complain(channel, "it is constant")
        else:
            means[channel] = mean
            ledger.used.append((channel, TREND, int(counts.sum()), float(bins.live[filled].sum())))
    return means
