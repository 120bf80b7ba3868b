"""Tables of times and labels."""

import logging
from typing import Any

import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import listing, reading
from glitchclust.inputs.tables.text_table import MAX_ROWS, check_size, column_key, find_column
from glitchclust.inputs.tables.time_column import gps_column
from glitchclust.inputs.tables.trigger_files import detectors_in, list_tables, open_table, time_column

log = logging.getLogger(__name__)

# In order of preference.
LABEL_KEYS = ("label", "mllabel", "class", "classification", "family", "cluster")
_BARE_NAMES = ("gps_time", "label", "confidence")


def read_labels(source: Any, column: str | None = None, detector: str = "") -> pd.DataFrame:
    """`gps_time`, `label` and `confidence` (NaN where none is stated) of each labelled row, in order of time.

    `source` is paths, a DataFrame, an EventTable, a dict of time to label, or (time, label) pairs. With a `detector`,
    the rows of others are left out. The result's `attrs` hold `column`, from which the labels came, and `left_out`,
    the number of rows that have no label or are of another detector.
    """
    return _read(source, column, detector)[list(_BARE_NAMES)]


def read_example_labels(source: Any, detector: str) -> pd.DataFrame:
    """As `read_labels`, with `from_run` true for the rows of a run's own table, and their `subfamily` if it has any."""
    return _read(source, None, detector)


def _read(source: Any, column: str | None, detector: str) -> pd.DataFrame:
    parts, names, count = [], [], 0
    inputs = list_tables(source)
    for one in inputs:
        with reading(one, "labels"):
            table, blocks = open_table(one, "examples", _BARE_NAMES), []
            for block in table.blocks:
                check_size(count := count + len(block), MAX_ROWS, "rows in all files")
                names.append(name := _label_column(block, column))
                labelled = _labelled(block, name)
                own = detectors_in(block, table).map(lambda stated: not stated or detector.upper() in stated)
                blocks.append(labelled.assign(own=own.to_numpy(bool)))
            if blocks:
                parts.append(_without_false_confidence(pd.concat(blocks), str(one)))
    rows = pd.concat(parts) if parts else None
    if rows is None or not rows.own.any():
        raise GlitchclustError(f"{listing(map(str, inputs), 3)}: it has no rows" + (f" of {detector}" if count else ""))
    labels = rows.loc[rows.own & (rows.label != "")].drop(columns="own")
    labels = labels.sort_values("gps_time", kind="stable", ignore_index=True)
    labels.attrs = {"column": names[0], "left_out": count - len(labels)}
    return labels


def _label_column(table: pd.DataFrame, column: str | None) -> str:
    name = column if column in table else find_column(table, (column_key(column),) if column else LABEL_KEYS)
    if name is None:
        wanted = f"column {column!r}" if column else "label column"
        raise GlitchclustError(f"it has no {wanted}; choose with --column among {listing(map(str, table), 40)}")
    return name


def _labelled(table: pd.DataFrame, name: str) -> pd.DataFrame:
    from_run = name == "cluster" and "probability" in table
    return pd.DataFrame(
        {
            "gps_time": gps_column(table, time_column(table)),
            "label": _text(table[name]),
            "confidence": _confidence(table, name),
            "from_run": from_run,
            "subfamily": _text(table["subfamily"]) if from_run and "subfamily" in table else None,
        }
    )


def _text(column: pd.Series) -> np.ndarray:
    cells = column.convert_dtypes().astype(object)  # whole numbers beside gaps would otherwise read 1.0
    # Our own CSV files put an apostrophe before text that a spreadsheet would run as a formula.
    text = cells.where(cells.notna(), "").astype(str).str.replace(r"^\s*'(?=\s*[=+\-@])|\x00", "", regex=True)
    return text.str.strip().to_numpy()


def _confidence(table: pd.DataFrame, label: str) -> np.ndarray | float:
    """That of this column of labels: a run's `probability` is its cluster's, and `ml_confidence` is `ml_label`'s."""
    keys: tuple[str, ...] = ("mlconfidence", "confidence")
    if label == "cluster":
        keys = ("probability",)
    elif find_column(table, ("mllabel",)) not in (None, label):
        keys = ("confidence",)
    if not (name := find_column(table, keys)):
        return np.nan
    text = table[name].astype(str).str.replace(",", ".")
    numbers = pd.to_numeric(text.str.rstrip(" %"), errors="coerce").to_numpy(float)
    return numbers / np.where(text.str.endswith("%", na=False) | ("%" in name), 100, 1)


def _without_false_confidence(rows: pd.DataFrame, name: str) -> pd.DataFrame:
    """Trigger generators have a column of that name too, which Omicron fills with zeros."""
    stated = rows.confidence.dropna()
    if not (probable := stated.between(0, 1).all()):
        log.warning("%s: its confidences are not all from 0 to 1, so they are ignored", name)
    return rows if probable and stated.any() else rows.assign(confidence=np.nan)
