import numpy as np
import pytest
from coloured_strain import GPS, RATE, arch, blip, coloured, overlap, recovered, sine_gaussian, strain, template, white
from hypothesis import given, settings
from hypothesis import strategies as st

from glitchclust.base.records import Series
from glitchclust.config.sections import SignalConfig
from glitchclust.signal.lines import subtract_lines
from glitchclust.signal.noise import noise_spectrum
from glitchclust.signal.periodogram import hann, periodogram, spectrogram
from glitchclust.signal.strain import windows_at

SETTINGS = SignalConfig()


def window(series, seconds):
    return windows_at(series, np.array([GPS + seconds]), SETTINGS).samples[0]


@pytest.mark.parametrize("rate", [256, 2048, 4096, 16384, 20000])
def test_noise_is_white_within_the_band_and_absent_outside(rate):
    windows = windows_at(strain(32, rate=rate), GPS + np.arange(2, 31), SETTINGS)
    power = periodogram(windows.samples, hann(2 * RATE)).mean(axis=0)
    top = min(rate, RATE)
    assert windows.band == (10, top / 2 - 1)
    assert power[24 : top - 6].mean() == pytest.approx(1, abs=0.04 if rate > 256 else 0.08)
    assert power[24:60].mean() == pytest.approx(1, abs=0.2)
    assert power[top * 7 // 8 : top - 6].mean() == pytest.approx(1, abs=0.15)  # no droop
    assert power[:18].max() < 0.01
    assert power[top + 2 :].sum() < 0.1


@pytest.mark.parametrize("rate", [1024, 4096, 20000])
@pytest.mark.parametrize("shape", [blip(500), sine_gaussian(500, 60, 0.1), sine_gaussian(500, 16, 0.1)])
def test_a_loud_glitch_beside_lines_comes_out_as_injected(shape, rate):
    start = GPS + 0.25
    series = strain(80, [(40, shape)], rate, start=start, lines=[(60, 3e-22), (120.03, 1e-22), (331.9, 1e-20)])
    glitch = window(series, 40.25) - window(strain(80, rate=rate, start=start), 40.25)
    assert recovered(glitch, shape) == pytest.approx(1, abs=0.1)
    assert overlap(glitch, template(shape)) > 0.995


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.integers(-5, 45), st.sampled_from([-1.7, 1.0, 3.0]))
def test_scale_changes_nothing_and_sign_flips(exponent, factor):
    series = strain(12, [(6, blip(30))], 1024)
    scaled = Series(GPS, 1024, (series.samples.astype(float) * factor * 10.0**exponent).astype(np.float32))
    np.testing.assert_allclose(window(scaled, 6), np.sign(factor) * window(series, 6), atol=0.03)


def test_rows_follow_the_order_of_the_triggers():
    times = GPS + np.array([150.0003, -50, 20, 150.0003, 32])
    windows = windows_at(strain(160, [(20, blip(50)), (150, blip(100))], 1024), times, SETTINGS)
    assert windows.index.tolist() == [0, 2, 3, 4]
    assert (windows.centre - GPS).tolist() == [150, 20, 150, 32]
    assert [recovered(row, blip(1)) for row in windows.samples] == pytest.approx([100, 50, 100, 0], abs=6)


def test_frequent_loud_glitches_do_not_bias_the_spectrum():
    glitches = [(6 + 12 * i, arch(snr)) for i, snr in enumerate([20, 1000, 40, 100, 25, 300])]
    noise, _ = noise_spectrum(spectrogram(white(72, glitches, 512).astype(np.float32), 1024, 512), 0.5)
    assert noise[40:84].mean() == pytest.approx(1, abs=0.08)
    assert noise[100:500].mean() == pytest.approx(1, abs=0.03)


def test_steady_lines_are_subtracted_and_wandering_ones_left():
    t = np.arange(round(100.4 * 512)) / 512
    kept = white(100.4, [(50, sine_gaussian(300, 60, 0.2))], 512) + 3 * np.sin(2 * np.pi * 150 * t + 3 * np.sin(t / 9))
    samples = kept + np.sin(2 * np.pi * 60.013 * t) + 300 * np.cos(2 * np.pi * 35.74 * t + 1)
    subtract_lines(samples, 512, (10, 256))
    assert np.abs(samples - kept).max() < 0.1


def test_a_wandering_line_is_notched():
    t = np.arange(64 * 1024) / 1024
    series = coloured(white(64, rate=1024) + 50 * np.sin(2 * np.pi * 150.2 * t + 3 * np.sin(t / 9)), 1024)
    power = periodogram(windows_at(series, GPS + np.arange(2, 62), SETTINGS).samples, hann(2 * RATE))
    assert power.mean(axis=0)[280:320].max() < 3


def test_a_drifting_level_is_followed():
    samples = white(200, rate=1024) * np.geomspace(1, 5, 200 * 1024)
    windows = windows_at(coloured(samples, 1024), GPS + np.arange(4, 196, 2), SETTINGS)
    assert windows.samples.reshape(12, -1).std(axis=1) == pytest.approx(np.sqrt(502 / 2048), rel=0.04)


def test_eight_seconds_are_enough_and_one_is_not():
    assert recovered(window(strain(8, [(4, blip(200))]), 4), blip(200)) == pytest.approx(1, abs=0.15)
    assert windows_at(strain(1), np.array([GPS + 0.5]), SETTINGS).skipped == {0: "too short to whiten"}
