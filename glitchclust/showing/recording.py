"""The whitened data around one glitch, from strain or from a snippet."""

from dataclasses import replace

import numpy as np

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.gpstime import describe_span
from glitchclust.base.in_memory import InMemory
from glitchclust.base.records import WINDOW_SECONDS, Series
from glitchclust.chirps.known import LONGEST
from glitchclust.config.sections import SignalConfig
from glitchclust.inputs.snippets import open_snippets
from glitchclust.inputs.strain.opening import open_strain
from glitchclust.inputs.strain.source import StrainSource
from glitchclust.observe.observation import open_source
from glitchclust.observe.tasks import snippet_tasks
from glitchclust.report.glitch_charts import DURATIONS, Recording
from glitchclust.runs.run import Run
from glitchclust.signal.long_windows import read_window
from glitchclust.signal.snippets import whiten_snippets
from glitchclust.signal.strain import PADDING

_REACH = max(DURATIONS) / 2 + 2  # seconds on each side of a window's middle; the peak is within 1, and tiles are long


def own_strain(run: Run, time: float) -> StrainSource:
    """That which the run was made from. Open data is sought only at times that the run analysed."""
    config = replace(run.config, channel=run.channel)
    if config.strain:
        return holding(open_strain(config.strain, run.channel, run.detector, span=span_around(time)), time)
    if not intervals.contains(run.live + [-WINDOW_SECONDS, WINDOW_SECONDS], time):
        raise GlitchclustError("the run has no strain at that time")
    return holding(open_source(config, near=np.array([time])), time)


def span_around(time: float) -> tuple[float, float]:
    """Of GPS time, in which strain may be needed."""
    return time - LONGEST - PADDING, time + LONGEST + PADDING


def holding(source: StrainSource, time: float) -> StrainSource:
    if not intervals.contains(source.segments, time):
        raise GlitchclustError(f"the strain ({describe_span(source.segments)}) does not cover GPS {time:.3f}")
    return source


def from_strain(source: StrainSource, centre: float, config: SignalConfig) -> Recording:
    """Around the window that is centred on a GPS time."""
    window = read_window(source, centre - _REACH, centre + _REACH, centre, config)
    return Recording(window.series, window.band)


def from_snippet(run: Run, row: int) -> Recording:
    """As much of the glitch's snippet as the scans need. Windows further out lie under those further in."""
    config = run.config.signal
    given = run.config.snippets
    number = int(run.triggers["snippet"].iloc[row])
    if (held := given.held if isinstance(given, InMemory) else given) is None:
        raise GlitchclustError("the snippets were given in memory, and are not saved with a run")
    source = open_snippets(held, run.config.snippet_rate)
    if number >= source.count or source.gps_times[number] != run.triggers["trigger_time"].iloc[row]:
        raise GlitchclustError(f"{given}: holds other snippets now")
    reference = next(snippet_tasks(source, np.arange(source.count) == number, config)).reference
    times = source.gps_times[[number]]
    samples = source.read(np.array([number]))
    rate = source.sample_rate
    centre = run.glitches["window_time"][row]
    room = max(source.length - WINDOW_SECONDS * rate, 0) // 2
    series = Series(centre - _REACH, config.sample_rate, np.zeros(round(2 * _REACH * config.sample_rate), np.float32))
    for step in (-3, 3, -1.5, 1.5, 0):
        shift = int(np.clip(round((centre + step - times[0]) * rate), -room, room))
        windows = whiten_snippets(samples, rate, times + shift / rate, config, reference, shift)
        if not len(windows.index):
            raise GlitchclustError(f"{given}: snippet {number} cannot be used now: {windows.skipped[0]}")
        first = max(round((windows.centre[0] - WINDOW_SECONDS / 2 - series.start) * config.sample_rate), 0)
        place = series.samples[first : first + windows.samples.shape[1]]
        place[:] = windows.samples[0, : len(place)]
    return Recording(series, windows.band)
