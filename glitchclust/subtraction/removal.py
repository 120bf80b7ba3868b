"""The chosen glitches as strain, fitted a piece at a time, and what each fit found."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial

import numpy as np

from glitchclust.base import intervals
from glitchclust.base.cores import cores
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.parallel import parallel_map
from glitchclust.base.records import NOISE, WINDOW_SECONDS, Series
from glitchclust.inputs.strain.source import StrainSource
from glitchclust.runs.run import Run
from glitchclust.signal.blocks import Noise, measure_noise
from glitchclust.signal.damage import runs
from glitchclust.signal.scenes import Scene, core_weights, gate, plan_scenes, whiten_scene
from glitchclust.signal.strain import PADDING, unwhiten, windows_in
from glitchclust.subtraction.fitting import wavelets
from glitchclust.subtraction.fitting.separation import Finding, Target, family_wavelets, separate
from glitchclust.waveform.likelihood import fit, spectra_of

FINDINGS = ("removed_snr", "repeats", "match", "other_snr", "other_time", "chirp", "outer_snr")

_REACH, _FADE = 3.0, 1.5  # seconds beyond a train at which the strain is as it was, and over which the fit fades
_SHARPEST, _GENTLEST = 1 / 32, 1 / 4  # seconds over which it fades beside a protected span
_LONGEST_PIECE = 512.0
_FEWEST_TOGETHER = 8  # pieces
_SNR_SHARE, _SNR_SLACK = 0.1, 0.5  # by which a glitch's SNR may differ from the run's in strain that is the same

Window = tuple[float, np.ndarray]  # its centre, and whitened samples
Findings = dict[int, tuple[float, ...]]  # by row


class Removal:
    """Called with a span of GPS time, it gives the parts of the strain to take out that touch the span."""

    def __init__(
        self,
        run: Run,
        rows: np.ndarray,
        source: StrainSource,
        protect: np.ndarray,
        done: Callable[[int], object],
    ) -> None:
        self.findings: Findings = {}  # once its piece is fitted
        self._run, self._source, self._done, self._workers = run, source, done, cores(run.config.workers)
        self._chosen = np.isin(np.arange(len(run.glitches)), rows)
        glitches = run.glitches
        self._triggers = run.assignments["trigger_time"].to_numpy()
        trains = np.column_stack([glitches["train_start"], glitches["train_end"]])
        ends = np.hstack([trains, glitches["window_time"][:, None] + np.array([-1, 1]) * WINDOW_SECONDS / 2])
        self._spans = np.column_stack([np.nanmin(ends, axis=1), np.nanmax(ends, axis=1)])
        self._reach = intervals.coalesce(np.vstack([trains[rows], self._spans[rows] + [1, -1]]) + [-_REACH, _REACH])
        self._open = intervals.subtract([-np.inf, np.inf], protect)
        self._ramps = _ramps(self._open, np.sort(glitches["gps_time"][rows]))
        self._pieces = list(_in_pieces(plan_scenes(self._spans[rows], np.sort(glitches["window_time"][rows]))))
        self._bounds = np.array([(piece[0].start - _REACH, piece[-1].end + _REACH) for piece in self._pieces])
        # With large frames, the workers share the scenes of one piece, so that few frames are held.
        self._together = 1 if source.has_large_frames else max(self._workers, _FEWEST_TOGETHER)
        self._parts = lru_cache(2)(self._fit_together)  # a piece may serve several files
        self._family = cache(self._family_wavelets)

    def __call__(self, start: float, end: float) -> Iterator[Series]:
        for number in np.flatnonzero((self._bounds[:, 0] < end) & (self._bounds[:, 1] > start)).tolist():
            parts = self._parts(number // self._together)[number % self._together]
            yield from (part for part in parts if part.start < end and part.end > start)

    def _fit_together(self, turn: int) -> list[list[Series]]:
        """The parts of as many pieces as keep the workers busy. Those of all pieces might not fit in memory."""
        pieces = self._pieces[turn * self._together :][: self._together]
        task = partial(self._fit_piece, max(self._workers // len(pieces), 1))
        fits = parallel_map(task, pieces, self._workers)
        before = len(self.findings)
        self.findings |= {row: found for _, findings in fits for row, found in findings.items()}
        self._done(len(self.findings) - before)
        return [parts for parts, _ in fits]

    def _fit_piece(self, workers: int, scenes: list[Scene]) -> tuple[list[Series], Findings]:
        """The sum of the piece's fits in strain, as the stretches where it is not zero."""
        config = self._run.config.signal
        series = self._source.read(scenes[0].start - PADDING, scenes[-1].end + PADDING)
        rows = self._touching(np.arange(len(self._spans)), scenes[0].start, scenes[-1].end)
        times = self._run.glitches["window_time"][rows]
        own = self._chosen[rows] & (times >= scenes[0].start) & (times < scenes[-1].end)
        noise = measure_noise(series, np.concatenate([times[own], *(scene.centres for scene in scenes)]), config)
        self._require_same(noise, rows[own])
        fits = parallel_map(partial(self._fit_scene, noise, rows), scenes, workers)
        windows = [window for own, _ in fits for window in own]
        rate, total = series.sample_rate, np.zeros(len(series.samples))
        for part in unwhiten(noise, np.array([time for time, _ in windows]), (one for _, one in windows)):
            gated = part.samples * gate(part, self._reach, _FADE) * gate(part, self._open, self._ramps)
            total[round((part.start - series.start) * rate) :][: len(gated)] += gated
        parts = [Series(series.start + low / rate, rate, total[low:high].copy()) for low, high in runs(total != 0)]
        return parts, {row: found for _, findings in fits for row, found in findings.items()}

    def _touching(self, rows: np.ndarray, start: float, end: float) -> np.ndarray:
        """False triggers claim nothing, unless they are chosen."""
        rows = rows[(self._spans[rows, 0] < end) & (self._spans[rows, 1] > start)]
        return rows[self._chosen[rows] | (self._run.cluster[rows] != NOISE)]

    def _fit_scene(self, noise: Noise, rows: np.ndarray, scene: Scene) -> tuple[list[Window], Findings]:
        """The fit, and what it found."""
        whitened, rows = whiten_scene(noise, scene), self._touching(rows, scene.start, scene.end)
        series, rate = whitened.series, noise.config.sample_rate
        findings = separate(series.samples, rate, [self._target(row, scene.start, rate) for row in rows])
        total, unprotected = np.zeros(len(series.samples)), gate(series, self._open, self._ramps)
        found: Findings = {}
        for row, finding in zip(rows.tolist(), findings, strict=True):
            fitted = wavelets.waveform(finding.wavelets, len(total))
            total += fitted * unprotected
            time = self._run.glitches["window_time"][row]
            if self._chosen[row] and max(scene.core[0], scene.centres[0]) <= time < min(scene.core[1], scene.end):
                found[row] = (
                    float(np.linalg.norm(fitted * unprotected)),
                    finding.repeats,
                    self._match(row, finding, (time - scene.start) * rate),
                    finding.other_snr,
                    scene.start + finding.other_time / rate,
                    finding.chirp,
                    finding.outer_snr,
                )
        return list(whitened.cut((total * core_weights(series, scene)).astype(np.float32))), found

    def _target(self, row: int, origin: float, rate: int) -> Target:
        glitches = self._run.glitches
        times = np.array([self._triggers[row], glitches["gps_time"][row], *self._spans[row]])
        trigger, peak, start, end = ((times - origin) * rate).tolist()
        family = self._family(self._run.cluster[row]) if self._chosen[row] else wavelets.together([])
        frequency = max(glitches["peak_frequency"][row], 1) / rate
        return Target(trigger, peak, frequency, (start, end), family, bool(self._chosen[row]))

    def _family_wavelets(self, name: str) -> np.ndarray:
        if name not in self._run.prototypes:
            return wavelets.together([])
        rate, pitch = self._run.glitches.sample_rate, self._run.glitches["peak_frequency"][self._run.members(name)]
        return family_wavelets(self._run.prototypes[name].waveform, rate, max(np.median(pitch), 1) / rate)

    def _match(self, row: int, finding: Finding, centre: float) -> float:
        """Of the fit, within the glitch's window, with its family's prototype."""
        length, prototype = self._run.glitches.waveforms.samples, self._run.prototypes.get(self._run.cluster[row])
        window = wavelets.waveform(finding.wavelets, length, round(centre) - length // 2).astype(np.float32)
        if prototype is None or not window.any():
            return np.nan
        overlap = fit(spectra_of(window[None] / np.linalg.norm(window)), spectra_of(prototype.waveform)).amplitude[0]
        return min(abs(float(overlap)), 1.0)

    def _require_same(self, noise: Noise, rows: np.ndarray) -> None:
        """Each stored waveform must fit the strain as it did in the run. Unlike a date, this survives copying."""
        glitches = self._run.glitches.take(rows)
        windows, snr = windows_in(noise, glitches["window_time"]), np.zeros(len(rows))
        overlap = np.einsum("ns,ns->n", glitches.waveforms.unpack(windows.index), windows.samples)
        snr[windows.index] = np.sqrt(np.maximum(overlap, 0))
        for row in np.flatnonzero(~np.isclose(snr, glitches["snr"], _SNR_SHARE, _SNR_SLACK)).tolist():
            now = f"is {windows.skipped[row]}" if row in windows.skipped else f"has SNR {snr[row]:.1f}"
            raise changed(self._source, glitches["gps_time"][row], f"had SNR {glitches['snr'][row]:.1f} and {now}")


def changed(source: StrainSource, time: float, finding: str) -> GlitchclustError:
    path = min(source.files, key=lambda file: np.abs(np.clip(time, *file.frames.T) - time).min()).path
    return GlitchclustError(f"{path}: the strain is not what the run analysed: the glitch at GPS {time:.3f} {finding}")


def _ramps(segments: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Seconds (n, 2) at each edge of the segments: as gentle as leaves room for the nearest of the sorted times."""
    after = np.searchsorted(times, segments)
    room = np.abs(times[np.clip([after - 1, after], 0, len(times) - 1)] - segments).min(axis=0)
    return np.clip(0.8 * room, _SHARPEST, _GENTLEST)


def _in_pieces(scenes: Iterator[Scene]) -> Iterator[list[Scene]]:
    """Scenes that are read together."""
    piece = [next(scenes)]
    for scene in scenes:
        if scene.start - piece[-1].end > 2 * PADDING or scene.end - piece[0].start > _LONGEST_PIECE:
            yield piece
            piece = []
        piece.append(scene)
    yield piece
