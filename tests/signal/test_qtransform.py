import numpy as np
import pytest
from gwpy.signal.qtransform import QTile
from gwpy.timeseries import TimeSeries
from waveforms import BAND, RATE, noisy, wavelet

from glitchclust.signal.qscan import best_q, q_scan, row_frequencies
from glitchclust.signal.qtransform import SomeTiles, hann_bank, reach_of
from glitchclust.waveform.denoise import PLANE_STEPS, bins_within, planes_for
from glitchclust.waveform.likelihood import spectra_of

FRAME = planes_for(RATE + 1, BAND)


def test_tiles_are_the_inverse_ffts_of_hann_windowed_bands_even_at_the_ends_of_the_spectrum():
    spectra = spectra_of(noisy(np.zeros((3, 2 * RATE))))
    centres, reach = np.array([900.3, 4.0, 4090.5, 200.0]), np.array([30, 11.5, 40, 100])
    bank = hann_bank(RATE + 1, centres, reach)
    tiles, bins = bank.analyse(spectra), np.arange(-100, RATE + 101)
    for row, centre, half in zip(bank.rows, centres, reach, strict=True):
        window = np.cos(np.pi / 2 * (bins - centre) / half) ** 2 * (np.abs(bins - centre) < half)
        turns = np.exp(2j * np.pi * np.outer(np.arange(RATE + 1), np.arange(row["tiles"])) / row["tiles"])
        expected = spectra * (window / np.linalg.norm(window))[100:-100] @ turns
        np.testing.assert_allclose(
            np.abs(tiles[:, row["first_tile"] :][:, : row["tiles"]]), np.abs(expected), atol=1e-4
        )


@pytest.mark.parametrize("plane", range(len(PLANE_STEPS)))
def test_each_plane_rebuilds_the_data(plane):
    spectra, bins = spectra_of(noisy(np.zeros((2, 2 * RATE)))), bins_within(BAND, RATE + 1)
    window, tile = np.nonzero(np.tile(FRAME.rows["plane"][FRAME.row_of_tile] == plane, (2, 1)))
    rebuilt = FRAME.synthesise(SomeTiles(window, tile, FRAME.analyse(spectra)[window, tile]), 2)
    np.testing.assert_allclose(rebuilt[:, bins], spectra[:, bins], atol=1e-4)
    assert not rebuilt[:, : bins.start].any()


def test_noise_has_unit_energy_in_a_tile():
    tiles = FRAME.analyse(spectra_of(noisy(np.zeros((8, 2 * RATE)))))
    assert np.mean(np.abs(tiles) ** 2) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(("frequency", "q"), [(25, 5), (150, 1.5), (400, 30), (1500, 100)])
def test_the_loudest_tile_catches_most_of_a_wavelet(frequency, q):
    tiles = FRAME.analyse(spectra_of(wavelet(frequency, q, at=0.013).astype(np.float32)[None]))
    assert 0.88 < np.sqrt(2) * np.abs(tiles).max() <= 1.001


def test_a_row_is_that_of_gwpy_at_the_same_q():
    samples = noisy(np.zeros((1, 2 * RATE)))
    theirs = (
        QTile(20, 200, 2, RATE).transform(TimeSeries(samples[0], sample_rate=RATE).fft(), norm="mean", epoch=0).value
    )
    ours = hann_bank(RATE + 1, np.array([400.0]), reach_of(400, 20), len(theirs)).analyse(spectra_of(samples))
    assert np.corrcoef(np.abs(ours[0]) ** 2, theirs)[0, 1] > 0.995


@pytest.mark.parametrize("reach", [0.02, 0.9])
def test_a_scan_is_brightest_at_the_wavelet_however_wide_its_columns(reach):
    time = np.arange(2 * RATE) / RATE - 1.005
    ring = np.exp(-((2 * np.pi * 300 * time / 16) ** 2)) * np.cos(2 * np.pi * 300 * time)
    edges = 1 + np.linspace(-reach, reach, 42)
    scan = q_scan(10 * ring / np.linalg.norm(ring), RATE, BAND, 16, 120, edges)
    row, column = np.unravel_index(scan.argmax(), scan.shape)
    assert row_frequencies(BAND, 120)[row] == pytest.approx(300, rel=0.03)
    assert edges[column] - 1e-3 < 1.005 < edges[column + 1] + 1e-3
    assert scan.max() == pytest.approx(50, rel=0.08)
    assert best_q(ring, RATE, BAND, [4, 16, 64], edges[[0, -1]]) == 16
