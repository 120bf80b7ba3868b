"""A table's column as GPS seconds."""

import re
from decimal import Decimal

import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.gpstime import to_gps
from glitchclust.inputs.tables.text_table import column_key, find_column

_PLAIN = re.compile(r"\d+(\.\d*)?")
# Two or more groups of three digits: one alone, as in 1,250, is taken for decimals.
_GROUPED = re.compile(r"(\d{1,3}([,.'’\s])\d{3}(?:\2\d{3})+)([.,]\d+)?")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,3})?")
_MAX_GPS = 2**31  # as in LAL; it catches milliseconds and a spreadsheet's row of totals


def gps_column(table: pd.DataFrame, name: str | int) -> np.ndarray:
    """The times in a column, with the nanoseconds of its `_ns` twin if it has one."""
    times = _seconds(table[name])
    if nanoseconds := nanosecond_column(table, name):
        return np.floor(times) + _seconds(table[nanoseconds]) * 1e-9
    return times


def nanosecond_column(table: pd.DataFrame, name: str | int) -> str | None:
    return find_column(table, (column_key(name) + "ns",))


def _seconds(column: pd.Series) -> np.ndarray:
    where = column.index.name or "row"
    if column.dtype == np.float32:
        raise GlitchclustError(f"{column.name} is in single precision, which rounds GPS times to minutes")
    seconds = np.empty(len(column))
    for at, cell in enumerate(column.tolist()):
        try:
            seconds[at] = _parse(cell) if isinstance(cell, str) else to_gps(cell)
            if abs(seconds[at]) >= _MAX_GPS:
                raise GlitchclustError(f"{cell} is too large for GPS seconds")
        except GlitchclustError as error:
            raise GlitchclustError(f"{where} {column.index[at]}: {error}") from error
    return seconds


def _parse(cell: str) -> float:
    if _PLAIN.fullmatch(cell):
        return float(cell)
    if not cell:
        raise GlitchclustError("the time is missing")
    cell = cell.removeprefix("'").removesuffix(" s")
    if grouped := _GROUPED.fullmatch(cell):
        cell = grouped[1].replace(grouped[2], "") + (grouped[3] or "")
    if not _NUMBER.fullmatch(cell):
        return to_gps(cell)
    number = Decimal(cell.replace(",", "."))
    if int(number.as_tuple().exponent) > 0:
        raise GlitchclustError(f"the time {cell} was rounded, as spreadsheets do: save it with all its digits")
    return float(number)
