"""The charts of one glitch: its data, its fit, and what the fit leaves."""

from dataclasses import dataclass, replace

import numpy as np

from glitchclust.base import fft
from glitchclust.base.records import WINDOW_SECONDS, Series
from glitchclust.report.axis import axis_around, time_axis
from glitchclust.report.chart import FAINT, Chart, Lines
from glitchclust.report.recorded import qscan_chart
from glitchclust.waveform.extent import central_range
from glitchclust.waveform.measure import Glitches

DURATIONS = (0.5, 1.0, 2.0, 4.0)  # seconds, as Gravity Spy's

_FIT_COLOUR = "#c2410c"
_LEFT_OUT = 0.01  # of the fit's energy, beyond each end of the times and the band that are drawn
_CONTEXT = 1.5  # how much further they reach
_SHORTEST = 0.03  # seconds on each side of the peak
_AMPLITUDE = "Whitened amplitude (σ)"


@dataclass(frozen=True)
class Recording:
    series: Series  # whitened; zero where there are no data
    band: tuple[float, float]


def stored_fit(glitch: Glitches, like: Series | None = None) -> Series:
    """One glitch's denoised waveform, on the grid of a series that holds its window, or else on its own."""
    waveform = glitch.waveforms.unpack(np.zeros(1, int))[0]
    rate = glitch.sample_rate
    own = Series(float(glitch["window_time"][0]) - WINDOW_SECONDS / 2, rate, waveform)
    if like is None:
        return own
    before = round((own.start - like.start) * rate)
    return replace(like, samples=np.pad(waveform, (before, len(like.samples) - before - len(waveform))))


def scans(recording: Recording, time: float, what: str) -> list[Chart]:
    return [qscan_chart(recording.series, time, span, recording.band, f"{what}, {span:g} s") for span in DURATIONS]


def fit_charts(glitch: Glitches, recording: Recording) -> list[Chart]:
    """The data under the fit, and the residual on the same scale and as a Q-scan."""
    data = recording.series
    time = float(glitch["gps_time"][0])
    fit = stored_fit(glitch, data)
    residual = replace(data, samples=data.samples - fit.samples)
    # The noise of other frequencies would hide a faint glitch.
    frequency = fft.rfftfreq(len(fit.samples), 1 / fit.sample_rate)
    first, stop = central_range(np.abs(fft.rfft(fit.samples)), _LEFT_OUT, np.inf)
    low, high = np.clip([frequency[first] / _CONTEXT, frequency[stop - 1] * _CONTEXT], *recording.band)
    gain = 1 / (1 + (frequency / high) ** 16) * (1 - 1 / (1 + (frequency / low) ** 16))
    passed = fft.irfft(gain * fft.rfft(np.array([data.samples, fit.samples, residual.samples])), len(fit.samples))
    reach = _reach(fit, time)
    x = time_axis(reach)
    times, lines = _around(replace(fit, samples=passed), time, reach)
    y = axis_around(_AMPLITUDE, lines)
    span = next((span for span in DURATIONS if span >= 2 * reach), DURATIONS[-1])
    marks = [Lines(x.high * times, lines[[0]], FAINT, 1), Lines(x.high * times, lines[[1]], _FIT_COLOUR, 1)]
    return [
        Chart(f"Data (grey) and fit (orange), {low:.0f}–{high:.0f} Hz", x, y, [*marks]),
        Chart("Residual", x, y, [Lines(x.high * times, lines[[2]], FAINT, 1)]),
        qscan_chart(residual, time, span, recording.band, "Residual"),
    ]


def fit_alone(glitch: Glitches) -> Chart:
    fit = stored_fit(glitch)
    time = float(glitch["gps_time"][0])
    reach = _reach(fit, time)
    x = time_axis(reach)
    times, line = _around(fit, time, reach)
    return Chart("Stored fit", x, axis_around(_AMPLITUDE, line), [Lines(x.high * times, line[None], _FIT_COLOUR, 1)])


def _reach(fit: Series, time: float) -> float:
    ends = np.array(central_range(fit.samples, _LEFT_OUT, np.inf)) / fit.sample_rate + (fit.start - time)
    return float(np.clip(_CONTEXT * np.abs(ends).max(), _SHORTEST, WINDOW_SECONDS / 2))


def _around(series: Series, time: float, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """The times (points,) within reach, from -1 to 1, and the samples (..., points) there."""
    times = (np.arange(series.samples.shape[-1]) / series.sample_rate + (series.start - time)) / reach
    return times[np.abs(times) <= 1], series.samples[..., np.abs(times) <= 1]
