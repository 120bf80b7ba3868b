"""Everything that is measured on one glitch alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glitchclust.base.memory import keep_freed_memory
from glitchclust.base.records import WINDOW_SECONDS, Windows
from glitchclust.signal.fisher import fisher_test
from glitchclust.signal.periodogram import power_of
from glitchclust.waveform import descriptors
from glitchclust.waveform.denoise import Denoised, bins_within, denoise
from glitchclust.waveform.extent import central_ranges, peak_positions
from glitchclust.waveform.isolate import own_spans
from glitchclust.waveform.likelihood import spectra_of
from glitchclust.waveform.maps import map_size
from glitchclust.waveform.packed import PackedWaveforms, concatenate_packed, pack
from glitchclust.waveform.remainders import REMAINDER_BYTES, pack_remainders
from glitchclust.waveform.scans import SCAN_BYTES, scan_windows

MEASURES = (
    "gps_time",
    "snr",
    "peak_frequency",
    "bandwidth",
    "duration",
    "fisher_p",
    "fisher_frequency",
    "log_evidence",
    "window_time",
    "train_start",  # GPS span of the glitch and its repeats, which may reach beyond the window
    "train_end",
)
_BATCH = 48  # windows at a time: fewer hold the GIL for longer, and more outgrow the processor's cache
_TAIL = 0.05  # bandwidth and duration hold the central 90% of the energy


@dataclass(frozen=True)
class Glitches:
    values: np.ndarray  # (n, len(MEASURES))
    descriptors: np.ndarray  # (n, len(descriptors.NAMES))
    maps: np.ndarray  # (n, map_size) bytes
    waveforms: PackedWaveforms  # the middle sample of each is at its window_time
    scans: np.ndarray  # (n, SCAN_BYTES) a small picture of the data around each; zeros where none was kept
    remainders: np.ndarray  # (n, REMAINDER_BYTES) the data less the waveform, at low frequencies; likewise

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, measure: str) -> np.ndarray:
        return self.values[:, MEASURES.index(measure)]

    @property
    def sample_rate(self) -> int:
        return self.waveforms.samples // WINDOW_SECONDS

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.values, columns=list(MEASURES))

    def take(self, rows: np.ndarray) -> "Glitches":
        return Glitches(
            self.values[rows],
            self.descriptors[rows],
            self.maps[rows],
            self.waveforms.take(rows),
            self.scans[rows],
            self.remainders[rows],
        )

    def centred(self, rows: np.ndarray, samples: int = 0) -> np.ndarray:
        """Waveforms (rows, samples) with the peak at the middle sample; by default, whole windows."""
        delay = (self["window_time"][rows] - self["gps_time"][rows]) * self.sample_rate
        return self.waveforms.unpack(rows, delay, samples)


def concatenate_glitches(parts: Sequence[Glitches], sample_rate: int) -> Glitches:
    """The rows of any number of sets, in turn."""
    none = pack(np.zeros((0, WINDOW_SECONDS * sample_rate), np.float32))
    return Glitches(
        np.concatenate([np.zeros((0, len(MEASURES))), *(part.values for part in parts)]),
        np.concatenate([np.zeros((0, len(descriptors.NAMES))), *(part.descriptors for part in parts)]),
        np.concatenate([np.zeros((0, map_size(sample_rate)), np.uint8), *(part.maps for part in parts)]),
        concatenate_packed([none, *(part.waveforms for part in parts)]),
        np.concatenate([np.zeros((0, SCAN_BYTES), np.uint8), *(part.scans for part in parts)]),
        np.concatenate([np.zeros((0, REMAINDER_BYTES), np.uint8), *(part.remainders for part in parts)]),
    )


def measure(windows: Windows, neighbours: np.ndarray) -> Glitches:
    """Denoise and describe each window. `neighbours` (n, 2) are the seconds to the triggers before and after."""
    keep_freed_memory()
    count, samples = windows.samples.shape
    sample_rate = samples // WINDOW_SECONDS
    batches = [slice(first, first + _BATCH) for first in range(0, count, _BATCH)]
    parts = [
        _measure(windows.samples[rows], windows.centre[rows], neighbours[rows], windows.band, sample_rate)
        for rows in batches
    ]
    return concatenate_glitches(parts, sample_rate)


def loudness(samples: np.ndarray, neighbours: np.ndarray, band: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """Only the `snr` and the `log_evidence` that `measure` would give for a few windows (n, samples)."""
    denoised, analytic, _ = _denoise_own_transient(samples, spectra_of(samples), neighbours, band)
    return _snr(2 * analytic.real, samples), denoised.log_evidence


def _measure(
    samples: np.ndarray, centre: np.ndarray, neighbours: np.ndarray, band: tuple[float, float], rate: int
) -> Glitches:
    data = spectra_of(samples)
    bins = bins_within(band, data.shape[1])
    denoised, analytic, spans = _denoise_own_transient(samples, data, neighbours, band)
    waveforms, amplitudes = 2 * analytic.real, np.abs(denoised.spectra)
    fisher_p, fisher_bin = fisher_test(power_of(data)[:, bins])
    values = {
        "gps_time": centre
        + np.where(denoised.log_evidence > 0, peak_positions(analytic) / rate - WINDOW_SECONDS / 2, 0),
        "snr": _snr(waveforms, samples),
        "peak_frequency": amplitudes.argmax(axis=1) / WINDOW_SECONDS,
        "bandwidth": _widths(amplitudes) / WINDOW_SECONDS,
        "duration": _widths(waveforms) / rate,
        "fisher_p": fisher_p,
        "fisher_frequency": (bins.start + fisher_bin) / WINDOW_SECONDS,
        "log_evidence": denoised.log_evidence,
        "window_time": centre,
    }
    extent = centre[:, None] + central_ranges(waveforms, _TAIL, np.inf) / rate - WINDOW_SECONDS / 2
    values["train_start"], values["train_end"] = extent.T
    shapes, maps = descriptors.describe(denoised.spectra, rate)
    scans = scan_windows(samples, rate, band, values)
    remainders = pack_remainders(data, denoised.spectra, spans / samples.shape[1])
    return Glitches(
        np.column_stack([values[name] for name in MEASURES]), shapes, maps, pack(waveforms), scans, remainders
    )


def _denoise_own_transient(
    samples: np.ndarray, data: np.ndarray, neighbours: np.ndarray, band: tuple[float, float]
) -> tuple[Denoised, np.ndarray, np.ndarray]:
    """Denoise, and where a window holds other transients too, silence those and denoise again."""
    denoised = denoise(data, band)
    analytic = descriptors.analytic_signal(denoised.spectra)
    spans = own_spans(analytic, neighbours)
    if len(rows := np.flatnonzero(spans[:, 1] - spans[:, 0] < samples.shape[1])):
        sample = np.arange(samples.shape[1])
        again = denoise(spectra_of(samples[rows] * ((sample >= spans[rows, :1]) & (sample < spans[rows, 1:]))), band)
        denoised.spectra[rows], denoised.log_evidence[rows] = again.spectra, again.log_evidence
        analytic[rows] = descriptors.analytic_signal(again.spectra)
    return denoised, analytic, spans


def _snr(waveforms: np.ndarray, samples: np.ndarray) -> np.ndarray:
    return np.sqrt(np.abs(np.vecdot(waveforms, samples)))


def _widths(values: np.ndarray) -> np.ndarray:
    return np.diff(central_ranges(values, _TAIL, np.inf))[:, 0]
