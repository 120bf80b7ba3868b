import numpy as np
import pytest

from glitchclust.signal import noise_floor
from glitchclust.signal.damage import flat_runs
from glitchclust.signal.noise import quiet_mean
from glitchclust.signal.periodogram import hann


@pytest.mark.parametrize(("segments", "bins"), [(1, 5), (4, 129), (63, 513), (24, 1100)])
def test_the_quiet_mean_is_that_of_a_plain_version(segments, bins):
    rng = np.random.default_rng(0)
    power = rng.exponential(np.geomspace(1e3, 1, bins), (segments, bins)).astype(np.float32)
    power[rng.random(segments) < 0.2, bins // 3 : bins // 2] *= 30
    some = np.sort(power[:: max(1, segments // 8)], axis=0)
    expected = 3 * some[: len(some) // 2 + 1].mean(axis=0, dtype=float)
    for first in range(0, bins - 7, 8):
        cell, level = power[:, first : first + 8], expected[first : first + 8]
        for _ in range(3):
            if (quiet := (cell / level).mean(axis=1) < 2.5).any():
                level[:] = cell[quiet].mean(axis=0) / 0.982
    np.testing.assert_allclose(quiet_mean(power), expected, rtol=1e-5)


@pytest.mark.parametrize("width", [plane.width for plane in noise_floor.PLANES])
def test_the_probing_tiles_are_windowed_inverse_transforms(width):
    rng, times = np.random.default_rng(0), np.arange(width // 4, 3 * width // 4, 2)
    spectra, noise = (rng.normal(size=(3, 700, 2)) @ [1, 1j]).astype(np.complex64)[:, 9:], rng.uniform(1, 9, 691)
    rows = np.lib.stride_tricks.sliding_window_view(spectra / np.sqrt(noise), width, axis=1)[:, :: width // 2]
    expected = np.abs(np.fft.ifft(rows * hann(width), norm="ortho") / (hann(width) + 1e-30))[..., times] ** 2
    np.testing.assert_allclose(noise_floor._tile_power(spectra, noise, width), expected, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize(("rate", "shortest"), [(256, 16), (1000, 31), (4096, 128)])
def test_the_shortest_flat_stretch_is_found_wherever_it_lies(rate, shortest):
    for first in range(300 - shortest + 1):
        samples = np.arange(300.0)
        samples[first : first + shortest] = -1
        assert flat_runs(samples, rate).tolist() == [[first, first + shortest]]
