"""How the past of a series of runs is stored."""

from dataclasses import astuple, fields
from typing import Any

import numpy as np
import pandas as pd

from glitchclust.families.digest import BAND_CENTRES, FIGURES, NOISE_FIGURES, blank
from glitchclust.families.lineage import Lineage
from glitchclust.families.parts import parts_table
from glitchclust.families.recent import ESTABLISHED, Recent
from glitchclust.runs.stored.forms import ARRAY, TABLE, Form, record, single
from glitchclust.runs.stored.nodes import Node
from glitchclust.timing.recurrence import Recurrence
from glitchclust.timing.storms import clump_size, find_peaks


def _records(figures: np.dtype) -> Form:
    """An array of records, with a dataset for each field."""
    names = figures.names or ()

    def restored(node: Any) -> np.ndarray:
        records = np.empty(node[names[0]].shape, figures)
        for name in names:
            records[name] = node[name]
        return records

    return Form(lambda records: {name: np.ascontiguousarray(records[name]) for name in names}, restored)


def _stored_recurrences(found: dict[str, Recurrence]) -> dict[str, Any]:
    columns = ["family", *(field.name for field in fields(Recurrence))]
    return TABLE.stored(pd.DataFrame([(name, *astuple(one)) for name, one in found.items()], columns=columns))


RECENT = record(
    Recent,
    spans=ARRAY,
    seconds=ARRAY,
    parts=ARRAY,
    established=ARRAY,
    figures=_records(FIGURES),
    noise=_records(NOISE_FIGURES),
)
LINEAGE = record(Lineage, identity=single(int), parts=TABLE, part=ARRAY)
RECURRENCES = Form(
    _stored_recurrences,
    lambda node: {name: Recurrence(*row) for name, *row in TABLE.restored(node).itertuples(index=False)},
)


def upgrade_from_2(file: Node) -> None:
    """Make these parts of a file of format 2 look like those of format 3."""
    catalog = file["inherited"]
    known = TABLE.restored(catalog["parts"])
    counted = catalog["recent"]
    catalog["recent"] = lambda: RECENT.stored(_recent_from_2(counted, known))
    catalog["parts"] = TABLE.stored(parts_table(**dict(known.items())))
    parts = TABLE.restored(file["traced"]["parts"])
    # An undone merge began no edition, but it left two families with one number.
    parts["edition"] += parts.groupby("number")["family"].transform("nunique") > 1
    file["traced"]["parts"] = TABLE.stored(parts_table(**dict(parts.items())))


def _recent_from_2(recent: Any, known: pd.DataFrame) -> Recent:
    """It held each part's counts in bins, and no medians or spectra."""
    counts = recent["counts"]
    figures = blank(counts.shape[:2], FIGURES)
    figures["count"] = counts.sum(axis=2)
    figures["clump"] = clump_size(counts)
    figures["excess"] = find_peaks(counts.reshape(-1, counts.shape[2])).excess.reshape(figures.shape)
    parts = known.set_index("id")[["edition", "size"]].reindex(recent["parts"], fill_value=0)
    return Recent(
        spans=recent["spans"],
        seconds=recent["seconds"],
        parts=np.column_stack([recent["parts"], parts["edition"], np.arange(len(parts))]).astype(np.int64),
        established=parts["size"].to_numpy() >= ESTABLISHED,
        figures=figures,
        noise=blank((len(BAND_CENTRES), counts.shape[1]), NOISE_FIGURES),
    )
