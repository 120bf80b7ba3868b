"""The report's section on witnesses: which channel sees which family, at what lags, and what each rate follows."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.report.axis import Axis, axis_from_zero
from glitchclust.report.chart import FAINT, INK, Chart, bars
from glitchclust.report.witness_wording import notes, summary
from glitchclust.runs.witnesses import WITNESS, Sighting, Witnesses

_MOST_FAMILIES, _MOST_CHANNELS, _MOST_CHARTS, _MOST_PROBLEMS = 30, 100, 48, 50


def witness_context(found: Witnesses | None, families: Iterable[str]) -> dict[str, Any] | None:
    """What templates/witnesses.html shows. `families` are those that there are now; None if none was ever searched."""
    if found is None:
        return None
    seen = {name: findings.sightings for name, findings in found.families.items() if findings.sightings}
    columns = sorted(seen, key=lambda name: not _has_witness(seen[name]))[:_MOST_FAMILIES]
    # Each family's best witness comes before any family's second.
    ranked = sorted(
        (sighting.verdict != WITNESS, rank, column, channel)
        for column, name in enumerate(columns)
        for rank, (channel, sighting) in enumerate(seen[name].items())
    )
    channels = list(dict.fromkeys(channel for *_, channel in ranked))
    witnesses = [(columns[column], channel) for is_echo, _, column, channel in ranked if not is_echo]
    problems = found.channels[found.channels["problem"] != ""]
    return {
        "summary": summary(found),
        "changed": [name for name in families if name not in found.families and name not in (NOISE, UNKNOWN)],
        "columns": columns,
        "rows": {channel: [seen[name].get(channel) for name in columns] for channel in channels[:_MOST_CHANNELS]},
        "is_cut": len(seen) > _MOST_FAMILIES or len(channels) > _MOST_CHANNELS or len(witnesses) > _MOST_CHARTS,
        "lags": [
            (seen[name][channel], lag_chart(f"{name}: {channel}", seen[name][channel]))
            for name, channel in witnesses[:_MOST_CHARTS]
        ],
        "notes": notes(found),
        "problems": problems.head(_MOST_PROBLEMS).to_dict("records"),
    }


def lag_chart(title: str, sighting: Sighting) -> Chart:
    """The bars within the window are dark."""
    edges, counts = sighting.lag_edges, sighting.lag_counts
    within = np.abs((edges[:-1] + edges[1:]) / 2 - sighting.lag) < sighting.window / 2
    return Chart(
        title,
        Axis("Lag of the channel (s)", edges[0], edges[-1]),
        axis_from_zero("Glitches", counts, "count"),
        [bars(edges, 0 * counts, counts * part, colour) for part, colour in ((~within, FAINT), (within, INK))],
    )


def _has_witness(sightings: dict[str, Sighting]) -> bool:
    return any(sighting.verdict == WITNESS for sighting in sightings.values())
