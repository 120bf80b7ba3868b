import h5py
import numpy as np
import pandas as pd
import pytest
from coloured_strain import RATE, arch, blip, coloured, overlap, recovered, sine_gaussian, strain, template, white
from scipy import signal
from shared_files import shared

from glitchclust.base.errors import GlitchclustError
from glitchclust.config.sections import SignalConfig
from glitchclust.signal.periodogram import hann, periodogram
from glitchclust.signal.snippets import reference_spectrum, whiten_snippets
from glitchclust.waveform.measure import measure

SETTINGS = SignalConfig()


def whiten(samples, rate=RATE, whitened=True):
    reference = reference_spectrum(samples, rate, whitened, SETTINGS)
    return whiten_snippets(samples, rate, np.arange(len(samples)), SETTINGS, reference)


def snippets(shapes, seconds=2, rate=RATE):
    middle = round(seconds * rate) // 2 / rate
    return np.array([white(seconds, [(middle, shape)], rate, seed) for seed, shape in enumerate(shapes)], np.float32)


def band_power(windows, low, high):
    return periodogram(windows, hann(2 * RATE))[:, 2 * low : 2 * high].mean()


@pytest.mark.parametrize("whitened", [True, None])
@pytest.mark.parametrize("count", [1, 40])
@pytest.mark.parametrize("shape", [arch(30), arch(1000), blip(1000), sine_gaussian(300, 60, 0.12)])
def test_white_snippets_are_unchanged_even_if_all_hold_the_same_glitch(shape, count, whitened):
    samples = snippets([shape] * count)
    for before, after in zip(samples, whiten(samples, whitened=whitened).samples, strict=True):
        assert overlap(before, after) > 0.995
        assert np.linalg.norm(after) == pytest.approx(np.linalg.norm(before), rel=0.05)


@pytest.mark.parametrize("seconds", [2, 10])
def test_rows_do_not_depend_on_their_batch_scale_or_sign(seconds):
    samples = snippets([blip(20)] * 20, seconds)
    reference = reference_spectrum(samples, RATE, True, SETTINGS)
    together = whiten_snippets(samples, RATE, np.arange(20), SETTINGS, reference).samples
    for factor in 1, -1e-23, 1e20:
        alone = whiten_snippets(samples[17:18] * factor, RATE, np.zeros(1), SETTINGS, reference).samples
        np.testing.assert_allclose(alone[0], np.sign(factor) * together[17], atol=2e-3)


@pytest.mark.parametrize(
    ("rate", "seconds"), [(1024, 2), (2048, 0.25), (4096, 1.0003), (16384, 3), (20000, 2.0001), (20000, 9), (1000, 100)]
)
def test_any_rate_and_length_keeps_the_glitch_in_the_middle(rate, seconds):
    windows = whiten(snippets([blip(100)] * 3, seconds, rate), rate)
    assert windows.samples.shape == (3, 2 * RATE)
    assert windows.samples.dtype == np.float32
    assert windows.band[1] == pytest.approx(min(rate, RATE) / 2, abs=35)
    assert recovered(windows.samples.mean(axis=0), blip(100)) == pytest.approx(1, abs=0.07)
    assert overlap(windows.samples.mean(axis=0)[3996:4196], template(blip(100))[3996:4196], low=0) > 0.99


def test_a_short_snippet_is_filled_with_zeros():
    window = whiten(snippets([blip(20)], 0.5)).samples[0]
    assert np.flatnonzero(window)[[0, -1]].tolist() == [3072, 5119]


@pytest.mark.parametrize("whitened", [False, None])
@pytest.mark.parametrize("seconds", [1, 2, 4, 12])
def test_raw_snippets_are_whitened(seconds, whitened):
    shapes = [blip(40), arch(60)] * 12
    series = coloured(white(24 * 12, [(12 * i + 6, shape) for i, shape in enumerate(shapes)]), lines=[(500.2, 1e-21)])
    samples = series.samples.reshape(24, -1)[:, (12 - seconds) * RATE // 2 : (12 + seconds) * RATE // 2]
    windows = whiten(samples, whitened=whitened).samples
    assert recovered(windows[::2].mean(axis=0), blip(40)) == pytest.approx(1, abs=0.1)
    assert band_power(windows[::2], 12, 40) < 1.6
    assert band_power(windows[::2], 498, 502) < 2
    assert recovered(windows[1::2].mean(axis=0), arch(60)) == pytest.approx(1, abs=0.3 if seconds == 1 else 0.15)


@pytest.mark.parametrize("seconds", [0.5, 1, 2])
def test_a_seismic_swing_and_a_snippets_own_line_leave_no_trace(seconds):
    rng, t = np.random.default_rng(0), np.arange(4 * RATE) / RATE
    ring, rows = sine_gaussian(100, 300, 0.04), []
    for seed in range(16):
        swing = sum(1e-18 * np.sin(2 * np.pi * (rng.uniform(5, 8) * t + rng.random())) for _ in range(3))
        row = coloured(white(4, [(2, ring)], seed=seed), lines=[(rng.uniform(450, 900), 1e-19)], dtype=float).samples
        rows.append((row + swing)[np.abs(t - 2 + 1e-6) < seconds / 2])
    windows = whiten(np.array(rows), whitened=False).samples
    assert recovered(windows.mean(axis=0), ring) == pytest.approx(1, abs=0.2)
    middle = slice(round((1 - seconds / 2) * RATE), round((1 + seconds / 2) * RATE))
    left = windows - np.outer([recovered(window, ring) for window in windows], template(ring))
    assert periodogram(left[:, middle]).max() < 60  # noise alone reaches 11, and the line a million


@pytest.mark.parametrize("rate", [512, 16384])
def test_short_raw_snippets_at_any_rate_are_whitened_or_refused_with_the_remedy(rate):
    samples = np.array([strain(4, [(2, blip(50))], rate, seed).samples for seed in range(6)])
    windows = whiten(samples[:, 3 * rate // 2 : 5 * rate // 2], rate, whitened=False).samples
    assert recovered(windows.mean(axis=0), blip(50)) == pytest.approx(1, abs=0.25)
    assert "cut longer snippets" in whiten(samples[:, : rate // 4], rate, whitened=False).skipped[5]


def test_real_raw_blips_of_one_second_are_measured_as_when_whitened_beforehand():
    with h5py.File(shared("data/real_raw_1s/snippets.h5")) as file:
        windows = whiten(file["waveforms"][()], 2048, whitened=False)
    glitches = measure(windows, np.full((len(windows.index), 2), np.inf))
    blips = pd.read_csv(shared("data/real_raw_1s/truth.csv")).label == "Blip"
    assert 70 < np.median(glitches["peak_frequency"][blips]) < 190
    assert glitches["snr"][blips].max() < 20


@pytest.mark.parametrize("seconds", [2, 10])
def test_a_band_that_was_filtered_out_stays_empty(seconds):
    bandpass = signal.butter(8, [30, 400], "bandpass", fs=RATE, output="sos")
    samples = signal.sosfiltfilt(bandpass, snippets([blip(30)] * 16, seconds + 2))[:, RATE:-RATE].astype(np.float32)
    windows = whiten(samples)
    assert 400 < windows.band[1] < 650
    assert band_power(windows.samples, 800, 2000) < 0.01
    assert band_power(windows.samples, 280, 380) == pytest.approx(1, abs=0.15)
    assert recovered(windows.samples.mean(axis=0), blip(30)) == pytest.approx(1, abs=0.1)


def test_damaged_rows_are_skipped_with_their_reason():
    samples = snippets([blip(20)] * 5)
    samples[0, 7], samples[2, :400], samples[3] = np.nan, 0, 1
    windows = whiten(samples)
    assert windows.index.tolist() == windows.centre.tolist() == [1, 4]
    assert "NaN" in windows.skipped[0]
    assert "flat" in windows.skipped[2]
    assert "flat" in windows.skipped[3]
    assert len(whiten(samples[[0, 3]]).samples) == 0
    assert whiten(samples[1:2, :20]).skipped == {0: "too short to whiten"}


def test_a_rate_with_no_band_is_refused():
    with pytest.raises(GlitchclustError, match="16 Hz holds nothing above"):
        whiten(snippets([arch(1)], 20, 16), 16)


@pytest.mark.parametrize("seconds", [2, 10])
def test_real_snippets_lose_their_lines(seconds):
    with h5py.File(shared("data/real_o3a/snippets.h5")) as file:
        samples = file["waveforms"][:, (10 - seconds) * RATE // 2 : (10 + seconds) * RATE // 2]
    power = periodogram(whiten(samples).samples, hann(2 * RATE))[:, 900:]
    assert np.median(power) / np.log(2) == pytest.approx(1, abs=0.12)
    assert np.quantile(power.max(axis=1), 0.85) < 35  # it is over 150 before
