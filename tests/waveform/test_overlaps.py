from itertools import combinations

import numpy as np
import pytest
from scipy import fft
from waveforms import RATE, measured, noisy, ringdown, wavelet

from glitchclust.waveform.overlaps import overlaps


def naive_overlap(first, second, finer=16):
    """The peak of the whole cross-correlation, interpolated by padding its spectrum."""
    product = fft.rfft(first) * fft.rfft(second).conj()
    peak = np.abs(fft.irfft(product, finer * len(first))).max()
    return finer * peak / np.linalg.norm(first) / np.linalg.norm(second)


@pytest.mark.parametrize("frequency", [40, 1000, 1500])
@pytest.mark.parametrize("samples", [0.5, 100.25])
def test_copies_overlap_wholly_at_any_delay_sign_and_loudness(frequency, samples):
    glitches = measured(noisy([1000 * wavelet(frequency, 8), -3000 * wavelet(frequency, 8, at=samples / RATE)]))
    assert overlaps(glitches, np.array([0]), np.array([1])) == pytest.approx([1], abs=0.005)


def test_pairs_of_any_lengths_and_bands_agree_with_the_whole_correlation():
    shapes = [wavelet(30, 20), wavelet(35, 4), wavelet(120, 2), wavelet(150, 3, phase=1), wavelet(160, 40)]
    shapes += [ringdown(150, 30), ringdown(900, 10), wavelet(1000, 3), wavelet(1000, 60)]
    glitches = measured(noisy(200 * np.array(shapes)))
    waveforms = glitches.centred(np.arange(len(shapes)))
    first, second = np.transpose([*combinations(range(len(shapes)), 2), (3, 3), (5, 2)])
    expected = [naive_overlap(waveforms[one], waveforms[other]) for one, other in zip(first, second, strict=True)]
    np.testing.assert_allclose(overlaps(glitches, first, second), expected, atol=0.02)


def test_no_pairs_give_no_overlaps():
    none = np.zeros(0, int)
    assert overlaps(measured(noisy(50 * wavelet(100, 3))), none, none).shape == (0,)
