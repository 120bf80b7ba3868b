import numpy as np
import pytest

from glitchclust.base.records import Series
from glitchclust.config.sections import SignalConfig
from glitchclust.signal.blocks import measure_noise
from glitchclust.signal.spectra import FREQUENCIES, NoiseSpectra, kept_spectrum
from glitchclust.simulate import NoiseCurve


@pytest.mark.parametrize("rate", [1024, 4096, 8192, 16384])
def test_the_kept_spectrum_is_that_of_the_noise_in_strain_units(rate):
    white, curve = np.random.default_rng(rate).standard_normal(96 * rate), NoiseCurve()
    strain = np.fft.irfft(np.fft.rfft(white) * curve.asd(np.fft.rfftfreq(len(white), 1 / rate)) * np.sqrt(rate / 2))
    noise = measure_noise(Series(1e9, rate, strain), 1e9 + np.array([20.0, 50, 80]), SignalConfig())
    (asd,) = kept_spectrum(noise.blocks).asd
    top = min(rate, 4096) / 2
    inside = (FREQUENCIES > 15) & (0.8 * top > FREQUENCIES)
    ratio = asd[inside] / curve.asd(FREQUENCIES[inside])
    assert np.median(ratio) == pytest.approx(1, abs=0.02)
    assert np.abs(ratio - 1).max() < 0.2
    assert np.isinf(asd[(FREQUENCIES < 9) | (1.05 * top < FREQUENCIES)]).all()


def test_a_time_takes_the_nearest_stretch():
    spectra = NoiseSpectra(np.array([[0.0, 10], [10, 20], [100, 110]]), np.ones((3, len(FREQUENCIES))))
    assert spectra.nearest(np.array([-5, 9, 11, 50, 70, 500])).tolist() == [0, 0, 1, 1, 2, 2]
