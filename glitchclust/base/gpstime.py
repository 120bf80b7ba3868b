"""GPS seconds to and from UTC."""

import datetime as dt
import math
import re

import erfa
import numpy as np
from dateutil import parser
from numpy.typing import ArrayLike

from glitchclust.base.errors import GlitchclustError

_EPOCH = np.datetime64("1980-01-06", "us")
_SECOND = np.timedelta64(1, "s")
_TAI_MINUS_GPS = 19
_YEAR_LAST = re.compile(r"(?<![\d:./-])(\d\d?)([./-])(\d\d?)\2(\d{4}|\d\d)(?!\d)")
_UTC_NAMES = ("UTC", "GMT", "UT", "Z")


def to_gps(time: str | float | dt.date) -> float:
    """GPS seconds from a number, or from a date and time, which is UTC unless it carries an offset."""
    if isinstance(time, dt.date):
        return _from_date(time)
    try:
        seconds = float(time)
    except ValueError:
        return _from_date(_parse_date(str(time).strip()))
    if not math.isfinite(seconds):
        raise GlitchclustError(f"{time!r} is not a time")
    return seconds


def to_utc(gps: ArrayLike) -> np.ndarray:
    """UTC as datetime64[us]. A leap second, which that type lacks, repeats the second before it."""
    seconds = np.asarray(gps, dtype=float)
    dates, offsets = _leap_seconds()
    begins = (dates - _EPOCH) / _SECOND + offsets - 1
    offset = offsets[np.maximum(np.searchsorted(begins, seconds, side="right") - 1, 0)]
    return _EPOCH + np.round((seconds - offset) * 1e6).astype("timedelta64[us]")


def _leap_seconds() -> tuple[np.ndarray, np.ndarray]:
    """The dates from which each value of GPS - UTC holds, and those values."""
    table = erfa.leap_seconds.get()
    table = table[table["tai_utc"] >= _TAI_MINUS_GPS]
    months = (table["year"] - 1970) * 12 + table["month"] - 1
    return months.astype("datetime64[M]").astype(_EPOCH.dtype), table["tai_utc"] - _TAI_MINUS_GPS


def _from_date(date: dt.date) -> float:
    if isinstance(date, dt.datetime) and date.tzinfo:
        date = date.astimezone(dt.UTC).replace(tzinfo=None)
    moment = np.datetime64(date, "us")
    if moment < _EPOCH:
        raise GlitchclustError(f"{date} is before GPS time began, on 1980-01-06")
    dates, offsets = _leap_seconds()
    return float((moment - _EPOCH) / _SECOND + offsets[np.searchsorted(dates, moment, side="right") - 1])


def _parse_date(text: str) -> dt.datetime:
    if match := _YEAR_LAST.search(text):
        first = int(match[1])
        second = int(match[3])
        if len(match[4]) == 2 or (first != second and max(first, second) <= 12):
            raise GlitchclustError(f"the date {text!r} is ambiguous: write it as YYYY-MM-DD")
    # dateutil reads "UTC+2" the POSIX way, as two hours behind UTC, which is not what people mean.
    plain = re.sub(r"(UTC|GMT)\s*(?=[+-]\d)", "", text)
    try:
        # Whatever the text leaves out is taken from the default, so two defaults show an incomplete date.
        readings = {parser.parse(plain, default=dt.datetime(2000 + n, n, n), tzinfos=_zone) for n in (1, 3)}
    except (parser.ParserError, OverflowError):
        readings = set()
    if len(readings) != 1:
        raise GlitchclustError(f"{text[:60]!r} is neither GPS seconds nor a UTC time such as 2019-04-01 15:00:00")
    return readings.pop()


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None and name not in _UTC_NAMES:
        raise GlitchclustError(f"the time zone {name} is ambiguous: give UTC, or an offset such as +02:00")
    return offset


def describe_span(times: ArrayLike) -> str:
    """From the first of some GPS times to the last, for a message."""
    return f"GPS {np.min(times):.1f} to {np.max(times):.1f}" if np.size(times) else "no times"
