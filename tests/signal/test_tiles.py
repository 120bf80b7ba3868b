import numpy as np
import pytest
from waveforms import BAND, RATE, noisy, wavelet

from glitchclust.signal.tiles import PLANE_STEPS, tiling
from glitchclust.waveform.likelihood import spectra_of

TILING = tiling(2 * RATE, RATE, BAND)


@pytest.mark.parametrize("plane", range(len(PLANE_STEPS)))
def test_each_plane_rebuilds_the_data(plane):
    spectra = spectra_of(noisy(np.zeros((2, 2 * RATE))))
    rebuilt = TILING.synthesise(TILING.analyse(spectra), np.tile(TILING.rows.plane == plane, (2, 1)))
    np.testing.assert_allclose(rebuilt[:, TILING.bins], spectra[:, TILING.bins], atol=1e-4)
    assert not rebuilt[:, : TILING.bins.start].any()


def test_noise_has_unit_energy_in_a_tile():
    tiles = TILING.analyse(spectra_of(noisy(np.zeros((8, 2 * RATE)))))
    assert np.mean(np.abs(tiles) ** 2) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(("frequency", "q"), [(25, 5), (150, 1.5), (400, 30), (1500, 100)])
def test_the_loudest_tile_catches_most_of_a_wavelet(frequency, q):
    tiles = TILING.analyse(spectra_of(wavelet(frequency, q, at=0.013).astype(np.float32)[None]))
    assert 0.88 < np.sqrt(2) * np.abs(tiles).max() <= 1.001
