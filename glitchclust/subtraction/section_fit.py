"""One section of strain: its glitches as strain, and what the fit found."""

from dataclasses import dataclass, field

import numpy as np

from glitchclust.base import intervals
from glitchclust.base.records import NOISE, Series
from glitchclust.runs.run import Run
from glitchclust.signal.blocks import Noise
from glitchclust.signal.long_windows import MARGIN, LongWindow, block_at, excerpt, long_window, taper_within
from glitchclust.subtraction.fitting import wavelets
from glitchclust.subtraction.fitting.joint_fit import fit_known
from glitchclust.subtraction.fitting.separation import Target, family_wavelets, separate
from glitchclust.subtraction.plan import Choice, Section, spans_of
from glitchclust.waveform.likelihood import fit, spectra_of

REACH = 3.0  # seconds beyond a train at which the strain is as it was

_HANDOVER = 1.0  # seconds over which one section's fit fades into the next's
_BENEATH = 8.0  # SNR that a spared row must have without its signal, to be a glitch after all,
_BENEATH_SHARE = 0.4  # and share of its SNR: no waveform is exact


@dataclass
class Fitted:
    parts: list[Series] = field(default_factory=list)  # of strain, to be taken out
    findings: dict[int, dict[str, float]] = field(default_factory=dict)  # by row, for those that were subtracted
    residuals: list[np.ndarray] = field(default_factory=list)  # the whitened window of each of them, afterwards


class Fitter:
    def __init__(self, run: Run, choice: Choice) -> None:
        self._run = run
        self._choice = choice
        self._rate = run.glitches.sample_rate
        self._times = run.glitches["window_time"]
        self._triggers = run.assignments["trigger_time"].to_numpy()
        self._spans = spans_of(run.glitches)
        self._is_chosen = np.isin(np.arange(len(self._times)), choice.rows)
        self._is_chirp = np.isin(np.arange(len(self._times)), choice.chirps)
        self._claims = self._is_chosen | self._is_chirp | (run.cluster != NOISE)  # false triggers claim nothing
        trains = np.column_stack([run.glitches["train_start"], run.glitches["train_end"], self._times])[choice.rows]
        self._reach = intervals.coalesce(np.column_stack([np.nanmin(trains, 1) - REACH, np.nanmax(trains, 1) + REACH]))
        self._families = {name: self._family_wavelets(name) for name in set(run.cluster[choice.rows])}

    def __call__(self, noise: Noise, section: Section) -> Fitted:
        """A section that spans a gap has a window for each side."""
        fitted = Fitted()
        done: list[tuple[float, float]] = []
        for time in [*section.times.tolist(), *self._times[section.rows].tolist()]:
            if not any(start <= time <= end for start, end in done) and block_at(noise, time):
                window = long_window(noise, section.start, section.end, time)
                self._fit_window(window, section, fitted)
                done.append(window.valid)
        return fitted

    def _fit_window(self, window: LongWindow, section: Section, fitted: Fitted) -> None:
        data = window.series
        rows = np.flatnonzero((self._spans[:, 0] < data.end) & (self._spans[:, 1] > data.start) & self._claims).tolist()
        signals = self._known_signals(window)
        findings = separate(
            data.samples - signals, self._rate, window.gain, [self._target(row, data.start) for row in rows]
        )
        shapes = [
            wavelets.waveform(finding.wavelets, len(data.samples))
            * (
                not self._least_snr(row) or finding.chirp or signals.any()
            )  # a spared row's signal must be accounted for
            for row, finding in zip(rows, findings, strict=True)
        ]
        total = sum(shapes, np.zeros(len(data.samples)))
        share = total * taper_within(data, np.array([section.core]) + [-_HANDOVER / 2, _HANDOVER / 2], _HANDOVER)
        strain = window.in_strain(share, self._reach)
        taken = free = window.whiten(strain)
        if len(intervals.intersect(self._choice.protected, [strain.start, strain.end])):
            strain = window.nearest_outside(strain, self._choice.protected)
            taken = window.whiten(strain)
        if strain.samples.any():
            fitted.parts.append(Series(strain.start, strain.sample_rate, strain.samples.astype(np.float32)))
        gone = taken + total - share  # with what the neighbouring sections take
        for row, finding, shape in zip(rows, findings, shapes, strict=True):
            is_own = row in section.rows and window.valid[0] <= self._times[row] <= window.valid[1]
            if not is_own or (self._least_snr(row) and not shape.any()):
                continue
            span = slice(*np.rint((self._spans[row] - data.start) * self._rate).clip(0).astype(int))
            first = round((self._times[row] - data.start) * self._rate) - self._run.glitches.waveforms.samples // 2
            fitted.residuals.append(self._own_window(data.samples - gone, first))
            fitted.findings[row] = {
                "removed_snr": float(np.sqrt(max(gone @ shape, 0))),
                "repeats": finding.repeats,
                "match": self._match(row, self._own_window(shape, first)),
                "other_snr": finding.other_snr,
                "other_time": data.start + finding.other_time / self._rate,
                "chirp": finding.chirp,
                "outer_snr": finding.outer_snr,
                "doubt": finding.doubt,
                "protected_snr": float(np.linalg.norm((free - taken)[span])),
            }

    def _known_signals(self, window: LongWindow) -> np.ndarray:
        """As fitted to the window's data."""
        data = window.series
        total = np.zeros(len(data.samples))
        if not (known := self._choice.signals):
            return total
        for span in known.spans[(known.spans[:, 0] < data.end) & (known.spans[:, 1] > data.start)]:
            # Whole seconds, with room for a glitch that only touches the signal.
            first, stop = self._rate * np.rint(span - data.start + [-MARGIN, MARGIN]).clip(0).astype(int)
            signal = known.whitened(window, span)[first:stop]
            if signal.any():
                total[first:stop] += fit_known((data.samples - total)[first:stop], signal, self._rate, window.gain)
        return total

    def _target(self, row: int, origin: float) -> Target:
        glitches = self._run.glitches
        times = np.array([self._triggers[row], glitches["gps_time"][row], *self._spans[row]])
        trigger, peak, start, end = ((times - origin) * self._rate).tolist()
        return Target(
            trigger=trigger,
            peak=peak,
            frequency=max(glitches["peak_frequency"][row], 1) / self._rate,
            span=(start, end),
            family=self._families[self._run.cluster[row]] if self._is_chosen[row] else wavelets.together([]),
            chosen=bool(self._is_chosen[row]),
            is_chirp=bool(self._is_chirp[row]) and self._choice.include_chirps,
            was_screened=bool(glitches.remainders[row].any()),
            least_snr=self._least_snr(row),
        )

    def _least_snr(self, row: int) -> float:
        is_spared = self._is_chirp[row] and not self._choice.include_chirps
        return max(_BENEATH, _BENEATH_SHARE * self._run.glitches["snr"][row]) if is_spared else 0.0

    def _family_wavelets(self, name: str) -> np.ndarray:
        if name not in self._run.prototypes:
            return wavelets.together([])
        pitch = np.median(self._run.glitches["peak_frequency"][self._run.members(name)])
        return family_wavelets(self._run.prototypes[name].waveform, self._rate, max(pitch, 1) / self._rate)

    def _own_window(self, samples: np.ndarray, first: int) -> np.ndarray:
        return excerpt(samples, first, self._run.glitches.waveforms.samples).astype(np.float32)

    def _match(self, row: int, window: np.ndarray) -> float:
        """Of the fit, within the glitch's window, with its family's prototype."""
        prototype = self._run.prototypes.get(self._run.cluster[row])
        if prototype is None or not window.any():
            return np.nan
        overlap = fit(spectra_of(window[None] / np.linalg.norm(window)), spectra_of(prototype.waveform)).amplitude[0]
        return min(abs(float(overlap)), 1.0)
