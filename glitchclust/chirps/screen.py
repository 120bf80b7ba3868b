"""Which rows a merger explains better than a glitch does, from what a run stores. docs/candidates.md has the method."""

from functools import cache, partial

import numpy as np
import pandas as pd

from glitchclust.base import fft, intervals
from glitchclust.base.parallel import parallel_map
from glitchclust.base.records import WINDOW_SECONDS
from glitchclust.base.rows import rows_by_label
from glitchclust.chirps import mergers, pulses
from glitchclust.runs.run import Run
from glitchclust.signal.periodogram import power_of
from glitchclust.signal.spectra import FREQUENCIES, NoiseSpectra
from glitchclust.waveform.likelihood import spectra_of
from glitchclust.waveform.measure import Glitches
from glitchclust.waveform.remainders import remainder_spectra
from glitchclust.waveform.spans import waveform_spans

SPARED = "spared.csv"
SPARED_COLUMNS = ["gps_time", "cluster", "snr", "chirp_snr", "pulse_snr", "start_time", "end_time"]

# These are energies, or squared SNRs.
_LEAST_CHIRP = 42.0  # noise alone gives the best template about 25
_LEAST_PULSE = 20.0  # and would give the best pulse this, were it sought in the whole window too
_MARGIN = 2.0
_FORFEIT = 5.0  # of a narrow pulse: few glitches are one, and the heaviest mergers look like one
_SHARE = 0.6  # the least product of the chirp's share of the row's energy, and its ratio to the pulse's

_CLEARANCE = 0.1  # seconds around a waveform and its chirp's peak; a search's template may end elsewhere
_BATCH = 128
_FREQUENCY = mergers.frequencies(WINDOW_SECONDS)


def spared_rows(run: Run, rows: np.ndarray) -> pd.DataFrame:
    """The table of `spared.csv` for these rows of a run, by row."""
    found = screen_rows(run, rows)
    return found.loc[found["is_chirp"], SPARED_COLUMNS]


def spared_spans(spared: pd.DataFrame) -> np.ndarray:
    """The segments (n, 2) that no veto may touch."""
    return intervals.coalesce(spared[["start_time", "end_time"]].to_numpy().round(6))


def screen_rows(run: Run, rows: np.ndarray) -> pd.DataFrame:
    """`screen` of these rows of a run, with their time, cluster and SNR, by row."""
    found = screen(run.glitches.take(rows), run.observation.spectra, run.config.workers)
    return run.assignments.iloc[rows][["gps_time", "cluster", "snr"]].set_axis(rows).join(found.set_axis(rows))


def screen(glitches: Glitches, spectra: NoiseSpectra, workers: int | None = 1) -> pd.DataFrame:
    """Each glitch's `chirp_snr`, `pulse_snr`, `is_chirp` and `chirp_time`, and the span that would be spared."""
    first, last = waveform_spans(glitches).T
    found = np.zeros((len(glitches), 3))
    if len(glitches):
        _bank()  # once, and not in each worker
        batches = np.array_split(np.arange(len(glitches)), len(glitches) // _BATCH + 1)
        found = np.vstack(parallel_map(lambda rows: _compare(glitches.take(rows), spectra), batches, workers))
    chirp, pulse, seconds = found.T
    peak = glitches["window_time"] - WINDOW_SECONDS / 2 + seconds
    rival = np.maximum(pulse, _LEAST_PULSE)
    # What is no pulse, such as scattered light, is told by the share. A light merger has a small share too, as it
    # outlasts its template, but no pulse comes near it.
    is_chirp = (chirp > _LEAST_CHIRP) & (chirp > rival + _MARGIN) & (chirp**2 > _SHARE * rival * glitches["snr"] ** 2)
    snrs = {"chirp_snr": np.sqrt(chirp), "pulse_snr": np.sqrt(pulse)}
    span = {"start_time": np.minimum(first, peak) - _CLEARANCE, "end_time": np.maximum(last, peak) + _CLEARANCE}
    return pd.DataFrame({**snrs, "is_chirp": is_chirp, "chirp_time": peak, **span})


def _compare(glitches: Glitches, spectra: NoiseSpectra) -> np.ndarray:
    """`_best`, in each one's own noise; or, if that was not kept, in the standard noise that suits its chirp."""
    data = _data_spectra(glitches)
    around_peaks = _around(data, glitches["gps_time"] - glitches["window_time"])
    if not len(spectra):
        tries = np.array([_best(data, around_peaks, mergers.standard_gain(_FREQUENCY, one)) for one in mergers.WALLS])
        return tries[tries[:, :, 0].argmax(axis=0), np.arange(len(glitches))]
    found = np.empty((len(glitches), 3))
    for stretch, rows in rows_by_label(spectra.nearest(glitches["gps_time"])).items():
        gain = np.interp(_FREQUENCY, FREQUENCIES, 1 / spectra.asd[stretch].astype(float))
        found[rows] = _best(data[rows], around_peaks[rows], gain)
    return found


def _data_spectra(glitches: Glitches) -> np.ndarray:
    """Their product with a template is an SNR. Older runs kept only the waveform; it is scaled to its SNR."""
    waveforms = glitches.waveforms.unpack(np.arange(len(glitches)))
    has_data = glitches.remainders.any(axis=1)
    scale = np.where(has_data, 1, glitches["snr"] / np.maximum(np.linalg.norm(waveforms, axis=1), 1e-6))
    data = spectra_of(waveforms)[:, : len(_FREQUENCY)] * scale[:, None]
    remainders = remainder_spectra(glitches.remainders)
    data[:, : remainders.shape[1]] += remainders
    return (np.sqrt(2) * data).astype(np.complex64)


def _around(data: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The spectra of the short stretches whose middles are so many seconds from those of the windows."""
    shift = offsets[:, None] + (WINDOW_SECONDS - pulses.SECONDS) / 2
    samples = fft.ifft(data * np.exp(2j * np.pi * _FREQUENCY * shift).astype(np.complex64), norm="ortho")
    return fft.fft(samples[:, : round(pulses.SECONDS * mergers.TOP)], norm="ortho")


def _best(data: np.ndarray, around_peaks: np.ndarray, gain: np.ndarray) -> np.ndarray:
    """(n, 3): the energy of the best chirp, that of the best pulse, and the seconds into the window of the chirp."""
    bank = mergers.whitened_bank(_bank(), mergers.merger_gain(gain, _FREQUENCY)).conj()
    correlate = partial(fft.ifft, norm="forward", overwrite_x=True)
    energy = np.array([power_of(correlate(bank * spectrum)).max(axis=0) for spectrum in data])
    pulse = pulses.best_pulses(around_peaks, gain[:: round(WINDOW_SECONDS / pulses.SECONDS)], _FORFEIT)[0]
    return np.column_stack([energy.max(axis=1), pulse, energy.argmax(axis=1) / mergers.TOP])


@cache
def _bank() -> np.ndarray:
    """Coarse, but for heavy mergers, with which pulses compete."""
    spinless = [(mass, 0.0) for mass in mergers.masses(2.6, 0.003).tolist()]
    spinning = [(mass, spin) for mass in mergers.masses(30, 0.006).tolist() for spin in (-0.5, 0.5)]
    return np.array([mergers.merger(mass, spin, WINDOW_SECONDS) for mass, spin in spinless + spinning])
