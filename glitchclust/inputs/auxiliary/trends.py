"""Slow channels: time series, or a table of times and values."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import reading
from glitchclust.base.in_memory import Input
from glitchclust.base.records import Series
from glitchclust.inputs.auxiliary.archive import Wanted
from glitchclust.inputs.auxiliary.files import Complain, list_archive, overlaps
from glitchclust.inputs.auxiliary.names import counts_of
from glitchclust.inputs.auxiliary.series import open_if_series
from glitchclust.inputs.auxiliary.trigger_files import CHANNEL_KEYS, channel_names, rows_by_channel
from glitchclust.inputs.strain.file import SeriesFile
from glitchclust.inputs.tables.numbers import number_column
from glitchclust.inputs.tables.text_table import find_column
from glitchclust.inputs.tables.time_column import gps_column
from glitchclust.inputs.tables.trigger_files import open_table, time_column


@dataclass(frozen=True)
class Samples:
    """Some of one channel's."""

    times: np.ndarray  # (n,)
    values: np.ndarray  # (n,) NaN where there is none
    unit: str = ""


def read_trends(given: Any, wanted: Wanted, complain: Complain) -> Iterator[tuple[str, Samples]]:
    """A file's channel at a time. What cannot be read is complained of."""
    given = given.to_frame(given.name or "trends") if isinstance(given, pd.Series) else given
    for source, claimed in list_archive(given, complain).items():
        if overlaps(claimed, wanted.span):
            try:
                for names, read in _parts(source, wanted):
                    yield from _measured(names, read, wanted, complain)
            except GlitchclustError as error:
                complain("", str(error))


_Part = tuple[Iterable[str], Callable[[str], Samples]]  # some channels, and how to read each


def _parts(source: Input, wanted: Wanted) -> Iterator[_Part]:
    if file := open_if_series(source, "trends"):
        yield file.channels, lambda name: _from_series(file, name, wanted)
    else:
        with reading(source, "trends"):
            for block in open_table(source, "trends").blocks:
                yield _from_table(source, block, wanted.detector)


def _measured(
    names: Iterable[str], read: Callable[[str], Samples], wanted: Wanted, complain: Complain
) -> Iterator[tuple[str, Samples]]:
    """Where a trend had no samples it holds zeros, which only its channel of counts tells from real ones."""
    counts = {name for name in names if name == counts_of(name)}
    read_counts = lru_cache(1)(read)
    for name in names:
        if name in wanted.channels and name not in counts:
            try:
                samples = read(name)
                if (own := counts_of(name)) in counts:
                    behind = read_counts(own)
                    is_empty = np.isin(samples.times, behind.times[behind.values == 0])
                    samples = replace(samples, values=np.where(is_empty, np.nan, samples.values))
            except GlitchclustError as error:
                complain(name, str(error))
            else:
                yield name, samples


def _from_series(file: SeriesFile, name: str, wanted: Wanted) -> Samples:
    parts = [_by_the_second(part) for part in file.read(name, *wanted.span)]
    # A trend's sample stands for the stretch that follows its time.
    times = [part.start + (np.arange(len(part.samples)) + 0.5) / part.sample_rate for part in parts]
    values = [part.samples for part in parts]
    return Samples(np.concatenate([[], *times]), np.concatenate([[], *values]), file.unit(name))


def _by_the_second(series: Series) -> Series:
    """The means of a faster series."""
    each = max(int(series.sample_rate), 1)
    whole = series.samples[: len(series.samples) // each * each]
    return Series(series.start, series.sample_rate / each, whole.reshape(-1, each).mean(axis=1, dtype=float))


def _from_table(source: Input, table: pd.DataFrame, detector: str) -> _Part:
    """A column for each channel, or the columns `channel` and `value`."""
    time = time_column(table)
    times = gps_column(table, time)
    if find_column(table, CHANNEL_KEYS) and (value := find_column(table, ("value", "mean"))):
        values = number_column(table, value)
        rows = rows_by_channel(channel_names(table, detector))
        return rows, lambda name: Samples(times[rows[name]], values[rows[name]])

    def read_column(name: str) -> Samples:
        with reading(source, "trends"):
            return Samples(times, number_column(table, name))

    return list(table.columns.drop(time)), read_column
