import numpy as np
import pytest
from waveforms import BAND, RATE, noisy, wavelet

from glitchclust.signal.lanes import LANES
from glitchclust.signal.tiles import PLANE_STEPS, Some, tiling
from glitchclust.waveform.likelihood import spectra_of

TILING = tiling(2 * RATE, RATE, BAND)


def tiles_of(spectra, planes=TILING):
    lanes = planes.analyse(spectra, np.inf)[0]
    return (lanes[:, 0] + 1j * lanes[:, 1]).T[: len(spectra)]


@pytest.mark.parametrize("count", [1, LANES])
def test_tiles_are_the_inverse_ffts_of_their_rows_and_the_loud_ones_are_listed(count):
    spectra = spectra_of(noisy(np.zeros((count, 2 * RATE))))
    tiles = tiles_of(spectra)
    for row in TILING.rows:
        own = slice(row["first_tile"], row["first_tile"] + row["tiles"])
        band = spectra[:, row["first_bin"] :][:, : row["bins"]] * TILING.taps["weight"][own][: row["bins"]]
        np.testing.assert_allclose(tiles[:, own], np.fft.ifft(band, row["tiles"], norm="forward"), atol=1e-4)
    loud, energy = TILING.analyse(spectra, 5)[1], np.abs(tiles) ** 2
    np.testing.assert_allclose(loud.value, energy[loud.window, loud.tile], rtol=1e-5)
    assert (energy > 5.001).sum() <= len(loud.tile) <= (energy > 4.999).sum()


@pytest.mark.parametrize("plane", range(len(PLANE_STEPS)))
def test_each_plane_rebuilds_the_data(plane):
    spectra = spectra_of(noisy(np.zeros((2, 2 * RATE))))
    window, tile = np.nonzero(np.tile(TILING.rows["plane"][TILING.row_of_tile] == plane, (2, 1)))
    rebuilt = TILING.synthesise(TILING.analyse(spectra, np.inf)[0], Some(window, tile, np.ones(len(tile))), 2)
    np.testing.assert_allclose(rebuilt[:, TILING.bins], spectra[:, TILING.bins], atol=1e-4)
    assert not rebuilt[:, : TILING.bins.start].any()


def test_noise_has_unit_energy_in_a_tile():
    tiles = tiles_of(spectra_of(noisy(np.zeros((8, 2 * RATE)))))
    assert np.mean(np.abs(tiles) ** 2) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(("frequency", "q"), [(25, 5), (150, 1.5), (400, 30), (1500, 100)])
def test_the_loudest_tile_catches_most_of_a_wavelet(frequency, q):
    tiles = tiles_of(spectra_of(wavelet(frequency, q, at=0.013).astype(np.float32)[None]))
    assert 0.88 < np.sqrt(2) * np.abs(tiles).max() <= 1.001
