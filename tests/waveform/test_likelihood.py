import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import resample
from waveforms import RATE, noisy, ringdown, wavelet

from glitchclust.waveform.likelihood import aligned, fit, spectra_of


@given(st.floats(30, 1100), st.floats(-0.2, 0.2), st.sampled_from([-40.0, 3.0]))
def test_amplitude_sign_and_arrival_time_are_recovered(frequency, delay, amplitude):
    template, data = wavelet(frequency, 3), amplitude * wavelet(frequency, 3, at=delay)[None]
    found = fit(spectra_of(data), spectra_of(template))
    assert found.amplitude[0] == pytest.approx(amplitude, rel=0.01)
    assert found.delay[0] == pytest.approx(delay * RATE, abs=0.02)
    assert aligned(data, found)[0] @ template == pytest.approx(abs(amplitude), rel=0.01)


def test_the_fit_is_the_best_of_a_fine_grid_of_shifts():
    template = ringdown(700, 8)
    data = noisy(np.outer([12, -12, 20], np.roll(ringdown(690, 6), 37)), seed=1)
    found = fit(spectra_of(data), spectra_of(template))
    for row, amplitude, delay in zip(data, found.amplitude, found.delay, strict=True):
        fine = resample([row @ np.roll(template, shift) for shift in range(2 * RATE)], 64 * RATE)
        assert amplitude == pytest.approx(fine[np.abs(fine).argmax()], rel=0.01)
        assert delay == pytest.approx(np.abs(fine).argmax() / 32, abs=0.06)
