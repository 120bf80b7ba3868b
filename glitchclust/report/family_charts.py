"""The charts of one family."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.rows import thin
from glitchclust.report.axis import Axis, axis_around, axis_from_zero, utc_text
from glitchclust.report.chart import FAINT, INK, Band, Chart, Image, Lines, Mark, Note, bars
from glitchclust.report.overview import Group, colours
from glitchclust.report.spectra import amplitude_spectra, q_scan
from glitchclust.report.timeline import rate_chart
from glitchclust.runs.run import Run

_OVERLAID = 12
_OF_EACH_SIGN = 5
_EXAMPLES = 3
_POINTS = 480  # of a drawn waveform
_COLUMNS = 160  # of a Q-scan
_SHORTEST_SCAN = 0.04  # seconds on each side of the peak
_AMPLITUDE = "Whitened amplitude"


@dataclass(frozen=True)
class FamilyCharts:
    """Each chart is made when first asked for, and serves both the page and the PNG files."""

    run: Run
    group: Group

    @cached_property
    def members(self) -> Chart:
        """The prototype over members that are spread evenly through the run."""
        x, times, drawn = self._window(np.vstack([self._prototype, self._overlaid]))
        marks: list[Mark] = [Lines(times, drawn[1:], self.group.colour, 0.7, 0.4), Lines(times, drawn[:1], INK, 1)]
        title = f"Prototype over {len(self._overlaid)} of {len(self.group.rows):,} members"
        return Chart(title, x, axis_around(f"{_AMPLITUDE} (unit norm)", drawn), marks)

    @cached_property
    def prototype(self) -> Chart:
        x, times, drawn = self._window(self._prototype[None])
        return Chart("Prototype", x, axis_around(_AMPLITUDE, drawn, "blank"), [Lines(times, drawn, self.group.colour)])

    @cached_property
    def qscan(self) -> Chart:
        rate, middle = self.run.glitches.sample_rate, len(self._prototype) // 2
        reach = min(middle - 1, max(round(_SHORTEST_SCAN * rate), 2 * _reach(self._prototype[None])))
        columns = middle + np.rint(np.linspace(-reach, reach, 2 * _COLUMNS + 1)[1::2]).astype(int)
        q, energy = q_scan(self._prototype, self._band, columns)
        y = Axis("Frequency (Hz)", *self._band, "log")
        return Chart(f"Q-scan of the prototype, Q = {q}", time_axis(reach / rate), y, [Image(np.sqrt(energy))])

    @cached_property
    def spectrum(self) -> Chart:
        frequencies, spectra = amplitude_spectra(np.vstack([self._prototype, self._overlaid]), self._band)
        low, high = np.quantile(spectra[1:] if len(self._overlaid) else spectra, [0.1, 0.9], axis=0)
        marks: list[Mark] = [Band(frequencies, low, high, self.group.colour, 0.4), Lines(frequencies, spectra[:1], INK)]
        y = axis_from_zero(f"{_AMPLITUDE} (1/√Hz)", [high, spectra[0]])
        return Chart("Spectrum, and members' 10–90% range", Axis("Frequency (Hz)", *self._band, "log"), y, marks)

    @cached_property
    def snr(self) -> Chart:
        snr = self._column("snr")
        x = axis_around("SNR", snr, "log")
        counts, edges = np.histogram(snr, np.geomspace(x.low, x.high, 21))
        marks: list[Mark] = [bars(edges, 0 * counts, counts, self.group.colour)]
        return Chart("Loudness", x, axis_from_zero("Glitches", counts, "count"), marks)

    @cached_property
    def typical(self) -> Chart:
        return self._examples("Most typical members", self._by_typicality[::-1])

    @cached_property
    def oddest(self) -> Chart:
        return self._examples("Oddest members", self._by_typicality)

    @cached_property
    def signs(self) -> Chart:
        lanes = []
        for word, sign in (("Positive", 1), ("Negative", -1)):
            own = self._column("sign") == sign
            text = f"{word}: {own.sum():,}"
            if own.any():
                text += f", median SNR {np.median(self._column('snr')[own]):.1f}"
            lanes.append((text, sign * self._aligned(thin(self.group.rows[own], _OF_EACH_SIGN))))
        return self._lanes("Split by sign", lanes, opacity=0.6)

    @cached_property
    def rate(self) -> Chart:
        return rate_chart(self.run, [self.group])

    @property
    def _prototype(self) -> np.ndarray:
        return self.run.prototypes[self.group.name].waveform

    @property
    def _band(self) -> tuple[float, float]:
        return self.run.config.signal.low_frequency, self.run.glitches.sample_rate / 2

    @cached_property
    def _overlaid(self) -> np.ndarray:
        return self._aligned(thin(self.group.rows, _OVERLAID))

    @property
    def _by_typicality(self) -> np.ndarray:
        return self.group.rows[np.argsort(self.run.typicality[self.group.rows])]

    def _column(self, name: str) -> np.ndarray:
        return self.run.assignments[name].to_numpy()[self.group.rows]

    def _aligned(self, rows: np.ndarray) -> np.ndarray:
        return self.run.aligned_waveforms(rows) if len(rows) else np.zeros((0, len(self._prototype)), np.float32)

    def _window(self, waveforms: np.ndarray) -> tuple[Axis, np.ndarray, np.ndarray]:
        """The time axis that suits waveforms (n, samples), and the times (points,) and values (n, points) to draw."""
        rate, middle, reach = self.run.glitches.sample_rate, waveforms.shape[1] // 2, _reach(waveforms)
        samples, values = _outline(waveforms[:, middle - reach : middle + reach + 1])
        x = time_axis(reach / rate)
        return x, x.high * (samples / reach - 1), values

    def _examples(self, title: str, ranked: np.ndarray) -> Chart:
        rows, lanes = ranked[:_EXAMPLES], []
        for row, waveform in zip(rows, self._aligned(rows), strict=True):
            time, snr = self.run.glitches["gps_time"][row], self.run.glitches["snr"][row]
            when = f"{time:.3f} · {utc_text(time)[11:]} UTC" if self.run.has_times else f"Glitch {row + 1}"
            lanes.append((f"{when} · SNR {snr:.0f}", waveform[None]))
        return self._lanes(title, lanes, behind=True)

    def _lanes(
        self, title: str, lanes: list[tuple[str, np.ndarray]], opacity: float = 1, behind: bool = False
    ) -> Chart:
        """Captioned sets of waveforms, one below another, with the prototype `behind` each if wanted."""
        x, times, drawn = self._window(np.vstack([self._prototype, *(waveforms for _, waveforms in lanes)]))
        prototype, *sets, _ = np.split(drawn, np.cumsum([1, *(len(waveforms) for _, waveforms in lanes)]))
        marks: list[Mark] = []
        for lane, ((caption, _), own) in enumerate(zip(lanes, sets, strict=True)):
            level, gain = len(lanes) - lane - 0.62, 0.36 / np.abs(np.vstack([prototype, own])).max()
            marks += [Lines(times, level + gain * prototype, FAINT, 0.7, 0.6)] * behind
            marks.append(Lines(times, level + gain * own, self.group.colour, 0.9, opacity))
            marks.append(Note(0.02, 1 - lane / len(lanes), caption))
        return Chart(title, x, Axis(_AMPLITUDE, 0, len(lanes) or 1, "blank"), marks)


def family_charts(run: Run, name: str) -> FamilyCharts:
    rows = run.members(name)
    if name not in run.prototypes:
        raise GlitchclustError(f"{name!r} is not a family, and has no prototype")
    return FamilyCharts(run, Group(name, colours(run)[name], rows))


def _reach(waveforms: np.ndarray) -> int:
    """The samples on each side of the middle that show most of the waveforms (n, samples) whole."""
    middle = waveforms.shape[1] // 2
    energy = (waveforms[:, middle:] ** 2 + waveforms[:, middle:0:-1] ** 2).cumsum(axis=1)
    each = (energy < 0.98 * energy[:, -1:]).sum(axis=1)
    return int(min(middle - 1, 8 + 1.3 * max(each[0], np.median(each))))


def _outline(waveforms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At most _POINTS positions and values that keep every extreme, so that fast waves are not aliased."""
    count, samples = waveforms.shape
    if samples <= _POINTS:
        return np.arange(samples), waveforms
    edges = np.linspace(0, samples, _POINTS // 2 + 1).astype(int)
    low, high = (extreme.reduceat(waveforms, edges[:-1], axis=1) for extreme in (np.minimum, np.maximum))
    rising = waveforms[:, edges[1:] - 1] > waveforms[:, edges[:-1]]
    pairs = np.stack([np.where(rising, low, high), np.where(rising, high, low)], axis=2)
    return np.column_stack([edges[:-1], edges[1:] - 1]).ravel(), pairs.reshape(count, -1)


def time_axis(reach: float) -> Axis:
    unit, factor = ("ms", 1000) if reach < 0.3 else ("s", 1)
    return Axis(f"Time from the peak ({unit})", -reach * factor, reach * factor)
