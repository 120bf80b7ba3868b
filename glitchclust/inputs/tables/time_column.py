"""A table's column as GPS seconds."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.gpstime import to_gps
from glitchclust.inputs.tables.numbers import name_row, number_column, number_readings
from glitchclust.inputs.tables.text_header import BRACKETS, column_key
from glitchclust.inputs.tables.text_table import find_column

_MAX_GPS = 2**31  # as in LAL; it catches milliseconds and a spreadsheet's row of totals
_SECONDS_IN = {
    spelling: seconds
    for spellings, seconds in {
        "ms msec millisecond": 1e-3,
        "s sec second": 1.0,
        "min minute": 60.0,
        "h hr hour": 3600.0,
        "d day": 86400.0,
    }.items()
    for word in spellings.split()
    for spelling in (word, word + "s")
}
# What the brackets in a header may say of times that are GPS seconds or UTC.
_HARMLESS = re.compile(r"s|secs?|seconds?|gps|utc?|gmt|z|in|time|date|peak|iso|8601|yyyy|mm|ddt?|t?hh|ddthh|ss+z?")


def gps_column(table: pd.DataFrame, name: str | int) -> np.ndarray:
    """The times in a column, with the nanoseconds of its `_ns` twin if it has one."""
    if not all(map(_HARMLESS.fullmatch, _unit_words(name))):
        raise GlitchclustError(
            f"the column {name!r} names a unit or zone that is not GPS seconds or UTC: convert its times, "
            "or give each its offset, as in 2019-04-02 03:04:05-07:00, and take the brackets out of the name"
        )
    if "utc" in str(name).lower() and "gps" not in str(name).lower() and len(table):
        _check_is_date(table[name])
    times = _seconds(table[name])
    if nanoseconds := nanosecond_column(table, name):
        return np.floor(times) + _seconds(table[nanoseconds]) * 1e-9
    return times


def duration_column(table: pd.DataFrame, name: str) -> np.ndarray:
    """The seconds in a column whose name may state another unit."""
    unit = " ".join(word for word in _unit_words(name) if word not in ("in", "gps")) or "s"
    if unit not in _SECONDS_IN:
        raise GlitchclustError(f"the unit of the column {name!r} is not one of ms, s, min, h and d")
    durations = number_column(table, name)
    if (missing := ~np.isfinite(durations)).any():
        raise GlitchclustError(f"{name_row(table, missing.argmax())}: the duration is missing")
    return durations * _SECONDS_IN[unit]


def nanosecond_column(table: Any, name: str | int) -> str | None:
    return find_column(table, (column_key(name) + "ns",))


def _unit_words(name: str | int) -> list[str]:
    return re.findall(r"[^\W_]+", " ".join(re.findall(BRACKETS, str(name).lower())))


def _check_is_date(column: pd.Series) -> None:
    """A number under such a header may be Unix time or a spreadsheet's count of days as well as GPS seconds."""
    if number_readings(first := str(column.iloc[0])):
        raise GlitchclustError(
            f"{name_row(column, 0)}: {first} in the column {column.name!r} is a number, not a date: "
            "save it as a date such as 2019-04-02 03:04:05, or if it is GPS seconds, put GPS in the column's name"
        )


def _seconds(column: pd.Series) -> np.ndarray:
    if column.dtype == np.float32:
        raise GlitchclustError(f"{column.name} is in single precision, which rounds GPS times to minutes")
    if (numbers := _plain_numbers(column)) is not None and (np.abs(numbers) < _MAX_GPS).all():
        return numbers
    seconds = np.empty(len(column))
    for at, cell in enumerate(column.tolist()):
        try:
            seconds[at] = _parse(cell) if isinstance(cell, str) else to_gps(np.nan if pd.isna(cell) else cell)
            if abs(seconds[at]) >= _MAX_GPS:
                raise GlitchclustError(f"{cell} is too large for GPS seconds")
        except GlitchclustError as error:
            raise GlitchclustError(f"{name_row(column, at)}: {error}") from error
    return seconds


def _plain_numbers(column: pd.Series) -> np.ndarray | None:
    """All at once, if the cells are numbers, or text of only digits and a point."""
    if column.dtype.kind in "fiu":
        return column.to_numpy(float, copy=True)
    cells = column.to_numpy(object)
    with suppress(TypeError, ValueError):
        if not "".join(cells.tolist()).encode().translate(None, b"0123456789."):
            return cells.astype(float)
    return None


def _parse(cell: str) -> float:
    if not cell:
        raise GlitchclustError("the time is missing")
    cell = cell.removeprefix("'").removesuffix(" s")
    if not (readings := number_readings(cell)):
        return to_gps(cell)
    number = min(readings.values(), key=abs)  # one group of three digits, as in 1,250, is taken for decimals
    if int(number.as_tuple().exponent) > 0:
        raise GlitchclustError(f"the time {cell} was rounded, as spreadsheets do: save it with all its digits")
    return float(number)
