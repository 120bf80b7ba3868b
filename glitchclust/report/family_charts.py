"""The charts of one family."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.rows import thin
from glitchclust.report.axis import Axis, axis_around, axis_from_zero, time_axis, utc_text
from glitchclust.report.chart import FAINT, INK, Band, Chart, Image, Lines, Mark, Note, bars
from glitchclust.report.overview import Group, colours
from glitchclust.report.spectra import amplitude_spectra, q_scan
from glitchclust.report.timeline import rate_chart
from glitchclust.runs.run import Run

_OVERLAID = 12
_OF_EACH_SIGN = 5
_SIGNS = {"Positive": 1, "Negative": -1}
_RANKED = 3  # most typical members, and oddest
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
        rate = self.run.glitches.sample_rate
        middle = len(self._prototype) // 2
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
        return self._one_by_one("Most typical members", self._shown["typical"])

    @cached_property
    def oddest(self) -> Chart:
        return self._one_by_one("Oddest members", self._shown["oddest"])

    @cached_property
    def signs(self) -> Chart:
        captioned = []
        for word, sign in _SIGNS.items():
            own = self._column("sign") == sign
            text = f"{word}: {own.sum():,}"
            if own.any():
                text += f", median SNR {np.median(self._column('snr')[own]):.1f}"
            captioned.append((text, sign * self._aligned(self._shown[word])))
        return self._stacked("Split by sign", captioned, opacity=0.6)

    @cached_property
    def rate(self) -> Chart:
        return rate_chart(self.run, [self.group])

    @property
    def in_file(self) -> list[Chart]:
        """The panels of the family's PNG file."""
        return [self.members, self.spectrum, self.qscan]

    @property
    def _prototype(self) -> np.ndarray:
        return self.run.prototypes[self.group.name].waveform

    @property
    def _band(self) -> tuple[float, float]:
        return self.run.config.signal.low_frequency, self.run.glitches.sample_rate / 2

    @cached_property
    def _shown(self) -> dict[str, np.ndarray]:
        """The rows whose waveforms are drawn."""
        rows = self.group.rows
        by_typicality = rows[np.argsort(self.run.typicality[rows])]
        return {
            "overlaid": thin(rows, _OVERLAID),
            "typical": by_typicality[::-1][:_RANKED],
            "oddest": by_typicality[:_RANKED],
            **{word: thin(rows[self._column("sign") == sign], _OF_EACH_SIGN) for word, sign in _SIGNS.items()},
        }

    @cached_property
    def _waveforms(self) -> dict[int, np.ndarray]:
        """Of those rows, aligned all at once."""
        rows = np.unique(np.concatenate(list(self._shown.values())))
        return dict(zip(rows.tolist(), self.run.aligned_waveforms(rows), strict=True)) if len(rows) else {}

    @cached_property
    def _overlaid(self) -> np.ndarray:
        return self._aligned(self._shown["overlaid"])

    def _column(self, name: str) -> np.ndarray:
        return self.run.assignments[name].to_numpy()[self.group.rows]

    def _aligned(self, rows: np.ndarray) -> np.ndarray:
        return np.array([self._waveforms[row] for row in rows], np.float32).reshape(-1, len(self._prototype))

    def _window(self, waveforms: np.ndarray) -> tuple[Axis, np.ndarray, np.ndarray]:
        """The time axis that suits waveforms (n, samples), and the times (points,) and values (n, points) to draw."""
        rate = self.run.glitches.sample_rate
        middle = waveforms.shape[1] // 2
        reach = _reach(waveforms)
        samples, values = _outline(waveforms[:, middle - reach : middle + reach + 1])
        x = time_axis(reach / rate)
        return x, x.high * (samples / reach - 1), values

    def _one_by_one(self, title: str, rows: np.ndarray) -> Chart:
        captioned = []
        for row, waveform in zip(rows, self._aligned(rows), strict=True):
            time = self.run.glitches["gps_time"][row]
            snr = self.run.glitches["snr"][row]
            when = f"{time:.3f} · {utc_text(time)[11:]} UTC" if self.run.has_times else f"Glitch {row + 1}"
            captioned.append((f"{when} · SNR {snr:.0f}", waveform[None]))
        return self._stacked(title, captioned, behind=True)

    def _stacked(
        self, title: str, captioned: list[tuple[str, np.ndarray]], opacity: float = 1, behind: bool = False
    ) -> Chart:
        """Captioned sets of waveforms, one below another, with the prototype `behind` each if wanted."""
        x, times, drawn = self._window(np.vstack([self._prototype, *(waveforms for _, waveforms in captioned)]))
        prototype, *sets, _ = np.split(drawn, np.cumsum([1, *(len(waveforms) for _, waveforms in captioned)]))
        marks: list[Mark] = []
        for place, ((caption, _), own) in enumerate(zip(captioned, sets, strict=True)):
            level = len(captioned) - place - 0.62
            gain = 0.36 / np.abs(np.vstack([prototype, own])).max()
            marks += [Lines(times, level + gain * prototype, FAINT, 0.7, 0.6)] * behind
            marks.append(Lines(times, level + gain * own, self.group.colour, 0.9, opacity))
            marks.append(Note(0.02, 1 - place / len(captioned), caption))
        return Chart(title, x, Axis(_AMPLITUDE, 0, len(captioned) or 1, "blank"), marks)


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
