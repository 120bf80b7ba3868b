"""Tables of times and labels."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import listing, reading
from glitchclust.inputs.tables.numbers import name_row, number_column
from glitchclust.inputs.tables.text_table import MAX_ROWS, check_size, column_key, find_column
from glitchclust.inputs.tables.time_column import gps_column
from glitchclust.inputs.tables.trigger_files import detectors_in, list_tables, open_table, time_column

log = logging.getLogger(__name__)

# In order of preference.
LABEL_KEYS = ("label", "mllabel", "class", "classification", "family", "cluster")
_BARE_NAMES = ("gps_time", "label", "confidence")
_UNREADABLE = -1.0


def read_labels(source: Any, column: str | None = None, detector: str = "") -> pd.DataFrame:
    """`gps_time`, `label` and `confidence` (NaN where none is stated) of each labelled row, in order of time.

    `source` is paths, a DataFrame, an EventTable, a dict of time to label, or (time, label) pairs. With a `detector`,
    the rows of others are left out. The result's `attrs` hold `column`, from which the labels came, and `left_out`,
    the number of rows that have no label or are of another detector.
    """
    return _read(source, column, detector, as_examples=False)[list(_BARE_NAMES)]


def read_example_labels(source: Any, detector: str) -> pd.DataFrame:
    """As `read_labels`, with `from_run` true for the rows of a run's own table, and their `subfamily` if it has any."""
    return _read(source, None, detector, as_examples=True)


def _read(source: Any, column: str | None, detector: str, as_examples: bool) -> pd.DataFrame:
    parts = []
    names = []
    count = 0
    inputs = list_tables(source)
    for one in inputs:
        with reading(one, "labels"):
            file = open_table(one, "examples", _BARE_NAMES)
            blocks = []
            for block in file.blocks:
                count += len(block)
                check_size(count, MAX_ROWS, "rows in all files")
                names.append(_example_column(block) if as_examples else _label_column(block, column))
                own = detectors_in(block, file).map(lambda stated: not stated or detector.upper() in stated)
                blocks.append(_labelled(block, names[-1]).assign(own=own.to_numpy(bool)))
            if blocks:
                parts.append(_without_unreadable(pd.concat(blocks), str(one), as_examples))
    rows = pd.concat(parts) if parts else None
    if rows is None or not rows.own.any():
        raise GlitchclustError(f"{listing(map(str, inputs), 3)}: it has no rows" + (f" of {detector}" if count else ""))
    labels = rows.loc[rows.own & (rows.label != "")].drop(columns="own")
    labels = labels.sort_values("gps_time", kind="stable", ignore_index=True)
    labels.attrs = {"column": names[0], "left_out": count - len(labels)}
    return labels


def _label_column(table: pd.DataFrame, column: str | None, remedy: str = "choose with --column") -> str:
    name = column if column in table else find_column(table, (column_key(column),) if column else LABEL_KEYS)
    if name is None:
        wanted = f"column {column!r}" if column else "label column"
        raise GlitchclustError(f"it has no {wanted}; {remedy} among {listing(map(str, table), 40)}")
    return name


def _example_column(table: pd.DataFrame) -> str:
    """In a run's own table, `ml_label` only came along with the triggers: it is `cluster` that the user corrects."""
    name = _label_column(table, None, "give the name `label` to one")
    cluster = _cluster_column(table)
    return cluster if cluster and column_key(name) == "mllabel" else name


def _cluster_column(table: pd.DataFrame) -> str | None:
    """None unless the table is a run's own."""
    return find_column(table, ("probability",)) and find_column(table, ("cluster",))


def _labelled(table: pd.DataFrame, name: str) -> pd.DataFrame:
    from_run = name == _cluster_column(table)
    subfamily = find_column(table, ("subfamily",))
    return pd.DataFrame(
        {
            "gps_time": gps_column(table, time_column(table)),
            "label": _text(table[name]),
            "confidence": _confidence(table, name),
            "from_run": from_run,
            "subfamily": _text(table[subfamily]) if from_run and subfamily else None,
        },
        index=table.index,
    )


def _text(column: pd.Series) -> np.ndarray:
    cells = column.convert_dtypes().astype(object)  # whole numbers beside gaps would otherwise read 1.0
    # Our own CSV files put an apostrophe before text that a spreadsheet would run as a formula.
    text = cells.where(cells.notna(), "").astype(str).str.replace(r"^\s*'(?=\s*[=+\-@])|\x00", "", regex=True)
    return text.str.strip().to_numpy()


def _confidence_column(table: pd.DataFrame, label: str) -> str | None:
    """That of this column of labels: a run's `probability` is its cluster's, and `ml_confidence` is `ml_label`'s."""
    if column_key(label) == "cluster":
        return find_column(table, ("probability",))
    if find_column(table, ("mllabel",)) not in (None, label):
        return find_column(table, ("confidence",))
    return find_column(table, ("mlconfidence", "confidence"))


def _confidence(table: pd.DataFrame, label: str) -> np.ndarray:
    """NaN where the cell is empty, and _UNREADABLE where it says `n/a` or the like."""
    if not (name := _confidence_column(table, label)):
        return np.full(len(table), np.nan)
    cells = table[name].astype(object).fillna("").astype(str).str.strip()
    confidence = number_column(table, name) / np.where(("%" in name) & ~cells.str.endswith("%"), 100, 1)
    improbable = (confidence < 0) | (confidence > 1)
    # Trigger generators have a column of that name too, with another meaning; Omicron fills it with zeros.
    has_other_meaning = not confidence.any() or (improbable.any() and find_column(table, ("snr",)))
    if column_key(name) == "confidence" and has_other_meaning:
        return np.full(len(table), np.nan)
    if improbable.any():
        raise GlitchclustError(
            f"{name_row(table, improbable.argmax())}: the confidence {cells.iloc[improbable.argmax()]} is not "
            f"from 0 to 1; if it is a percentage, name the column '{name} (%)'"
        )
    return np.where(np.isnan(confidence) & (cells != ""), _UNREADABLE, confidence)


def _without_unreadable(rows: pd.DataFrame, file: str, as_examples: bool) -> pd.DataFrame:
    """An example with no confidence counts as a person's, which a machine's label must never become."""
    unreadable = (rows.confidence == _UNREADABLE).to_numpy()
    if as_examples and unreadable.any():
        where = listing((name_row(rows, at) for at in np.flatnonzero(unreadable)), 5)
        log.warning("%s: left out the labels whose confidence is not a number: %s", file, where)
        return rows.assign(label=rows.label.mask(unreadable, ""))
    return rows.assign(confidence=rows.confidence.mask(unreadable))
