"""An axis: its range, its round values and how they are written."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from glitchclust.base.gpstime import to_utc

Scale = Literal["linear", "count", "log", "time", "blank"]

_DAY = 86400
_ROUND_SECONDS = np.array([1, 2, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, _DAY])
_MARGIN = 0.03


@dataclass(frozen=True)
class Axis:
    label: str
    low: float
    high: float
    scale: Scale = "linear"

    def fraction(self, values: ArrayLike) -> np.ndarray:
        """Where values lie, from 0 at the low end to 1 at the high one."""
        warp = np.log if self.scale == "log" else np.asarray
        return (warp(values) - warp(self.low)) / (warp(self.high) - warp(self.low))

    def ticks(self, most: int) -> np.ndarray:
        if self.scale == "blank":
            return np.zeros(0)
        if self.scale == "log" and self.high > 5 * self.low:
            decades = 10.0 ** np.arange(np.floor(np.log10(self.low)), np.log10(self.high) + 1)
            choices = [self._within(np.outer(decades, digits).ravel()) for digits in ([1, 2, 5], [1, 3], [1])]
            return next((ticks for ticks in choices if len(ticks) <= most), choices[-1])
        least = (self.high - self.low) / most
        if self.scale == "time":
            return self._within(round_times(self.low, self.high, round_seconds(least)))
        step = _round_step(max(least, 1) if self.scale == "count" else least)
        return self._within(step * np.arange(np.floor(self.low / step), self.high / step + 1))

    def text(self, value: float) -> str:
        """A tick's label. A time has two lines: UTC, then GPS."""
        if self.scale != "time":
            return f"{value + 0:,.10g}".replace("-", "\N{MINUS SIGN}")
        span = self.high - self.low
        shown = slice(11, 19) if span < 600 else slice(11, 16) if span < _DAY else slice(5, 16)
        return f"{utc_text(value)[shown if span < 10 * _DAY else slice(10)]}\n{value:.0f}"

    def _within(self, values: np.ndarray) -> np.ndarray:
        return values[(values >= self.low) & (values <= self.high)]


def axis_around(label: str, values: ArrayLike, scale: Scale = "linear") -> Axis:
    """An axis that holds all the values, however few, with a margin."""
    warped = np.log(values) if scale == "log" else np.asarray(values)
    finite = warped[np.isfinite(warped)]
    low, high = (finite.min(), finite.max()) if finite.size else (1, 1)
    ends = np.array([low, high]) + np.array([-1, 1]) * (_MARGIN * (high - low) or 1)
    low, high = np.exp(ends) if scale == "log" else ends
    return Axis(label, low, high, scale)


def axis_from_zero(label: str, values: ArrayLike, scale: Scale = "linear") -> Axis:
    return Axis(label, 0, (1 + 2 * _MARGIN) * np.nan_to_num(values).max(initial=0) or 1, scale)


def time_axis(reach: float) -> Axis:
    """So many seconds on each side of a glitch's peak."""
    if reach < 0.3:
        return Axis("Time from the peak (ms)", -1000 * reach, 1000 * reach)
    return Axis("Time from the peak (s)", -reach, reach)


def round_seconds(least: float) -> float:
    """The shortest duration that is round on a clock and at least this long."""
    return _DAY * _round_step(least / _DAY) if least > _DAY else float(_ROUND_SECONDS[least <= _ROUND_SECONDS][0])


def round_times(start: float, end: float, step: float) -> np.ndarray:
    """GPS times that enclose start and end, and are multiples of the step in UTC."""
    first, last = _unix(np.array([start, end])) / step
    unix = step * np.arange(np.floor(first), np.floor(last) + 2)
    guess = unix - np.round(first * step - start)
    return guess + np.round(unix - _unix(guess))  # a leap second may lie between


def utc_text(gps: float) -> str:
    return str(to_utc(gps))[:19].replace("T", " ")


def duration_text(seconds: float) -> str:
    unit, length = next(
        (pair for pair in (("d", _DAY), ("h", 3600), ("min", 60)) if seconds >= 2 * pair[1] or seconds == pair[1]),
        ("s", 1),
    )
    return f"{seconds / length:,.1f}".removesuffix(".0") + f" {unit}"


def _unix(gps: np.ndarray) -> np.ndarray:
    return to_utc(gps).astype(float) / 1e6


def _round_step(least: float) -> float:
    steps = 10 ** np.floor(np.log10(least)) * np.array([1, 2, 5, 10])
    return float(steps[steps >= least][0])
