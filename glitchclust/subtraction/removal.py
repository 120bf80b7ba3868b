"""The chosen glitches as strain, fitted a batch at a time as the files ask for them, and what each fit found."""

from collections.abc import Callable, Iterator
from functools import lru_cache, partial

import numpy as np
import pandas as pd

from glitchclust.base.cores import cores
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.parallel import parallel_map
from glitchclust.base.records import Series
from glitchclust.inputs.strain.source import StrainSource
from glitchclust.observe.tasks import with_neighbours
from glitchclust.runs.run import Run
from glitchclust.signal.blocks import Noise, measure_noise
from glitchclust.signal.strain import PADDING, windows_in
from glitchclust.subtraction.plan import Choice, Section, in_batches, plan_sections
from glitchclust.subtraction.section_fit import REACH, Fitter
from glitchclust.waveform.measure import loudness

_FINDINGS = {
    **dict.fromkeys(["residual_snr", "residual_log_evidence", "removed_snr"], float),
    "repeats": int,
    **dict.fromkeys(["match", "other_snr", "other_time"], float),
    "chirp": bool,
    "outer_snr": float,
    "doubt": bool,
    "protected_snr": float,
}
_HELD_SAMPLES = 2**25  # of the fits, at a time
_SNR_SHARE = 0.1  # by which a glitch's SNR may differ from the run's in strain that is the same,
_SNR_SLACK = 0.5  # and this much more

Findings = dict[int, dict[str, float]]  # by row


class Removal:
    """Called with a span of GPS time, it gives the parts of the strain to take out that touch the span."""

    def __init__(self, run: Run, choice: Choice, source: StrainSource, done: Callable[[int], object]) -> None:
        self._run = run
        self._source = source
        self._done = done
        self._fitter = Fitter(run, choice)
        self._findings: Findings = {}  # once its batch is fitted
        self._workers = cores(run.config.workers)
        order = np.argsort(run.glitches["window_time"], kind="stable")
        self._neighbours = with_neighbours(run.glitches["window_time"][order])[np.argsort(order), 1:]
        self._batches = in_batches(plan_sections(run.glitches, choice.rows))
        self._bounds = np.reshape([(batch[0].start - REACH, batch[-1].end + REACH) for batch in self._batches], (-1, 2))
        # Batches of one turn are fitted side by side. With large frames the workers share one, so that few are held.
        seconds = np.cumsum([sum(one.end - one.start + REACH for one in batch) for batch in self._batches])
        self._turns = (
            np.arange(len(seconds)) if source.has_large_frames else seconds * source.sample_rate // _HELD_SAMPLES
        )
        self._parts = lru_cache(2)(self._fit_turn)  # a batch may serve several files

    def __call__(self, start: float, end: float) -> Iterator[Series]:
        for number in np.flatnonzero((self._bounds[:, 0] < end) & (self._bounds[:, 1] > start)).tolist():
            parts = self._parts(self._turns[number])[number]
            yield from (part for part in parts if part.start < end and part.end > start)

    def findings(self) -> pd.DataFrame:
        """By row, for those that were subtracted, in the order of their times."""
        rows = np.array(sorted(self._findings), int)
        return pd.DataFrame([self._findings[row] for row in rows.tolist()], rows, list(_FINDINGS)).astype(_FINDINGS)

    def _fit_turn(self, turn: float) -> dict[int, list[Series]]:
        """The parts of some batches, by their number."""
        numbers = np.flatnonzero(self._turns == turn).tolist()
        task = partial(self._fit_batch, max(self._workers // len(numbers), 1))
        batches = [self._batches[number] for number in numbers]
        fits = parallel_map(task, batches, self._workers, lambda batch: self._done(sum(len(one.rows) for one in batch)))
        self._findings |= {row: found for _, findings in fits for row, found in findings.items()}
        return {number: parts for number, (parts, _) in zip(numbers, fits, strict=True)}

    def _fit_batch(self, workers: int, sections: list[Section]) -> tuple[list[Series], Findings]:
        series = self._source.read(sections[0].start - PADDING, sections[-1].end + PADDING)
        rows = np.concatenate([section.rows for section in sections])
        times = np.concatenate([self._run.glitches["window_time"][rows], *(section.times for section in sections)])
        noise = measure_noise(series, times, self._run.config.signal)
        band = self._require_same(noise, rows)
        fits = parallel_map(partial(self._fitter, noise), sections, workers)
        findings = {row: found for fitted in fits for row, found in fitted.findings.items()}
        if findings:
            rows = np.array(list(findings))
            residuals = np.array([residual for fitted in fits for residual in fitted.residuals])
            left = loudness(residuals, self._neighbours[rows], band)
            for found, snr, log_evidence in zip(findings.values(), *left, strict=True):
                found.update(residual_snr=snr, residual_log_evidence=log_evidence)
        return [part for fitted in fits for part in fitted.parts], findings

    def _require_same(self, noise: Noise, rows: np.ndarray) -> tuple[float, float]:
        """Each stored waveform must fit as it did in the run. Unlike a date, this survives copying. Gives the band."""
        glitches = self._run.glitches.take(rows)
        windows = windows_in(noise, glitches["window_time"])
        snr = np.zeros(len(rows))
        overlap = np.einsum("ns,ns->n", glitches.waveforms.unpack(windows.index), windows.samples)
        snr[windows.index] = np.sqrt(np.maximum(overlap, 0))
        for row in np.flatnonzero(~np.isclose(snr, glitches["snr"], _SNR_SHARE, _SNR_SLACK)).tolist():
            now = f"is {windows.skipped[row]}" if row in windows.skipped else f"has SNR {snr[row]:.1f}"
            raise changed(self._source, glitches["gps_time"][row], f"had SNR {glitches['snr'][row]:.1f} and {now}")
        return windows.band


def changed(source: StrainSource, time: float, finding: str) -> GlitchclustError:
    path = min(source.files, key=lambda file: np.abs(np.clip(time, *file.frames.T) - time).min()).path
    return GlitchclustError(f"{path}: the strain is not what the run analysed: the glitch at GPS {time:.3f} {finding}")
