import numpy as np
import pytest
from scipy import fft

from glitchclust.waveform.scans import (
    COLUMNS,
    LEVELS,
    ROWS,
    SCAN_BYTES,
    record_scans,
    scan_levels,
    scan_peaks,
    scan_views,
)

RATE, BAND = 4096, (10.0, 2048.0)
TIME = np.arange(-RATE, RATE) / RATE


def ring(frequency, q, snr, at=0.0):
    phase = 2 * np.pi * frequency * (TIME - at)
    waveform = np.exp(-((phase / q) ** 2)) * np.cos(phase)
    return snr * waveform / np.linalg.norm(waveform)


def scanned(samples, frequency, q, at=0.0):
    """With the measures of a ring, whose central 90% spans 3.29 standard deviations."""
    duration, bandwidth = 3.29 * q / (4 * np.pi * frequency), 3.29 * frequency / q
    measures = {"window_time": 0, "gps_time": at, "train_start": at - duration / 2, "train_end": at + duration / 2}
    measures |= {"peak_frequency": frequency, "duration": duration, "bandwidth": bandwidth}
    spectra = fft.rfft(np.atleast_2d(samples).astype(np.float32), norm="ortho")
    return record_scans(spectra, RATE, BAND, {name: np.full(len(spectra), value) for name, value in measures.items()})


@pytest.mark.parametrize(("frequency", "q", "at"), [(20, 16, 0), (30, 64, 0), (120, 8, -0.9), (900, 64, 0.4)])
def test_a_ring_is_brightest_at_its_time_and_frequency_with_the_matched_filter_s_energy(frequency, q, at):
    scans = scanned(ring(frequency, q, 30, at), frequency, q, at)
    (view,), (levels,) = scan_views(scans), scan_levels(scans)
    row, column = np.argwhere(levels >= LEVELS - 2).mean(axis=0) + 0.5
    assert view.q == q
    assert column == pytest.approx(COLUMNS / 2, abs=0.5)
    assert row == pytest.approx(ROWS * np.log(frequency / view.low) / np.log(view.high / view.low), abs=0.7)
    assert 0.55 < scan_peaks(scans)[0] / (30**2 / 2) < 1.01


def test_what_lies_beside_the_glitch_is_shown_where_it_is():
    scans = scanned(ring(200, 8, 20) + ring(600, 16, 20, at=0.04), 200, 8)
    (view,), (levels,) = scan_views(scans), scan_levels(scans)
    column = levels[int(ROWS * np.log(600 / view.low) / np.log(view.high / view.low))].argmax()
    assert (column + 0.5) / COLUMNS - 0.5 == pytest.approx(0.04 / view.span, abs=1 / COLUMNS)


def test_a_train_is_shown_as_its_pulses_and_a_chirp_as_a_line():
    train = sum(ring(32, 8, 20, at) for at in (-0.5, -0.17, 0, 0.41))
    chirp = np.exp(-((TIME / 0.3) ** 2)) * np.cos(2 * np.pi * (300 * TIME + 200 * TIME**2))
    measures = {"window_time": 0, "gps_time": 0, "train_start": -0.5, "train_end": 0.5, "duration": [0.95, 0.5]}
    measures |= {"peak_frequency": [32, 300], "bandwidth": [13, 200]}
    spectra = fft.rfft(np.array([train, 5 * chirp], np.float32), norm="ortho")
    scans = record_scans(spectra, RATE, BAND, {name: np.full(2, value) for name, value in measures.items()})
    assert [view.q for view in scan_views(scans)] == [8, 32]


def test_noise_is_dark_but_not_blank():
    scans = scanned(np.random.default_rng().normal(size=(8, 2 * RATE)), 100, 8)
    assert scans.shape == (8, SCAN_BYTES)
    assert SCAN_BYTES <= 1024
    assert scan_peaks(scans).tolist() == [25] * 8
    assert 1 < scan_levels(scans).mean() < 3


def test_zeros_mean_that_no_scan_was_kept():
    assert scan_peaks(np.zeros((2, SCAN_BYTES), np.uint8)).tolist() == [0, 0]
    assert scan_peaks(scanned(0 * TIME, 100, 8)) > 0
