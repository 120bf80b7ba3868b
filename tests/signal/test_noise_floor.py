import numpy as np
import pytest
from coloured_strain import GPS, arch, coloured, recovered, sine_gaussian, strain, white

from glitchclust.config.sections import SignalConfig
from glitchclust.signal import blocks
from glitchclust.signal.lines import subtract_lines
from glitchclust.signal.strain import search, windows_at

SETTINGS = SignalConfig()


@pytest.mark.parametrize("gap", [0.37, 1.0])
def test_a_storm_of_glitches_keeps_its_snr_and_is_searched(gap):
    shapes = sine_gaussian(100, 80, 0.006), sine_gaussian(100, 300, 0.002)
    times = np.arange(12, 88, gap)
    times = np.round(2048 * (times + np.random.default_rng(0).uniform(-0.03, 0.03, len(times)))) / 2048
    series = strain(100, [(time, shapes[number % 2]) for number, time in enumerate(times)], 2048)
    windows = windows_at(series, GPS + times, SETTINGS).samples
    for kind, shape in enumerate(shapes):
        assert [recovered(row, shape) for row in windows[kind::2]] == pytest.approx(
            [1] * len(windows[kind::2]), abs=0.25
        )
    assert (search(series, SETTINGS, (GPS, GPS + 100)).searched - GPS).tolist() == [[2, 98]]


def test_sustained_scattering_keeps_its_snr():
    times = np.arange(4, 124, 2.75)
    windows = windows_at(strain(128, [(time, arch(100, 2.75)) for time in times], 512), GPS + times, SETTINGS)
    assert np.median([recovered(row, arch(100, 2.75)) for row in windows.samples]) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("seconds", [8, 32, 256])
def test_steady_noise_has_no_quiet_spells(seconds, monkeypatch):
    t = np.arange(seconds * 2048) / 2048
    series = coloured(white(seconds, rate=2048) + 5 * np.sin(2 * np.pi * 60 * t + 3 * np.sin(t / 9)), 2048)
    times = GPS + np.arange(4, seconds, 16)
    windows = windows_at(series, times, SETTINGS).samples
    monkeypatch.setattr(blocks, "noise_between_glitches", lambda noise, *_: noise)
    assert (windows == windows_at(series, times, SETTINGS).samples).all()


def test_regular_glitches_are_not_subtracted_as_a_line():
    samples = white(150, [(time, arch(100)) for time in range(3, 120, 3)], 512)
    before = samples.copy()
    subtract_lines(samples, 512, (10, 256))
    assert (samples == before).all()
