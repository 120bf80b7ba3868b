"""The report's section on witnesses: which channel sees which family, what each rate follows, and whose fringes."""

from collections import Counter
from typing import Any

from glitchclust.report.witness_charts import dependence_charts, fringe_charts, lag_chart
from glitchclust.report.witness_wording import changed_text, notes, summary
from glitchclust.runs.witness_searches import ECHO, WITNESS, Coincidence
from glitchclust.runs.witnesses import Witnesses

_MOST_FAMILIES = 30
_MOST_CHANNELS = 100
_MOST_CHARTS = 48
_MOST_FRINGES = 12
_MOST_PROBLEMS = 50


def witness_context(found: Witnesses | None) -> dict[str, Any] | None:
    """What templates/witnesses.html shows; None if there was no search."""
    if found is None:
        return None
    ranked = _in_turns(found.coincidences)
    all_columns = list(dict.fromkeys(one.family for one in ranked))
    all_channels = list(dict.fromkeys(one.channel for one in ranked))
    columns = all_columns[:_MOST_FAMILIES]
    cells = {(one.channel, one.family): one for one in ranked[::-1]}
    witnesses = [one for one in ranked if one.verdict == WITNESS]
    rows = [
        {
            "channel": channel,
            "cells": (own := [cells.get((channel, family)) for family in columns]),
            "reasons": list(dict.fromkeys(one.note for one in own if one and one.verdict == ECHO)),
        }
        for channel in all_channels[:_MOST_CHANNELS]
    ]
    channels = found.channels
    return {
        "summary": summary(found),
        "changed": changed_text(found),
        "columns": columns,
        "rows": rows,
        "is_cut": len(all_columns) > len(columns) or len(all_channels) > len(rows) or len(witnesses) > _MOST_CHARTS,
        "lags": [(one, lag_chart(one)) for one in witnesses[:_MOST_CHARTS]],
        "notes": notes(found),
        "fringes": [(one, fringe_charts(one)) for one in found.fringe_matches[:_MOST_FRINGES]],
        "slow": [(one, chart) for one in found.dependences for chart in dependence_charts(one)][:_MOST_CHARTS],
        "problems": channels[channels["problem"] != ""].head(_MOST_PROBLEMS).to_dict("records"),
    }


def _in_turns(coincidences: list[Coincidence]) -> list[Coincidence]:
    """Witnesses before echoes, and each family's best before any family's second."""
    earlier: Counter[str] = Counter()
    turns = []
    for one in coincidences:
        turns.append((one.verdict != WITNESS, earlier[one.family]))
        earlier[one.family] += 1
    return [coincidences[at] for at in sorted(range(len(turns)), key=turns.__getitem__)]
