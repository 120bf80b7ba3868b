from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

from glitchclust.base.errors import GlitchclustError
from glitchclust.simulate import SETS, Family, NoiseCurve, simulate_snippets, simulate_strain
from glitchclust.simulate.family import Companion, false_trigger
from glitchclust.simulate.files import write_simulation
from glitchclust.simulate.loudness import draw_snr
from glitchclust.simulate.observe import simulate_segments
from glitchclust.simulate.shapes import FREQUENCY, TIME, bump

FAMILIES = {
    name: family
    for families in reversed(SETS.values())
    for name, family in families.items()
    if name != "noise" and family.triggers
}
QUIET = {"noise": Family(1, false_trigger)}
SPIKE = {"spike": Family(1, lambda rng: bump(0.002))}


def members(families, count, **options):
    segment = next(simulate_segments(families, count, 0, **options))
    return segment.waveforms, segment.truth


def best_tile_by_exhaustion(waveform):
    """Matched filtering, at every time, with sine-Gaussians in every band that holds energy."""
    spectrum, best = np.fft.rfft(waveform), 0
    for width in 0.5 * 2.0 ** np.arange(10):
        for centre in np.arange(3 * width, 2048 - 3 * width, width):
            if np.abs(spectrum[int(2 * centre)]) > 0.03 * np.abs(spectrum).max():
                template = np.exp(-0.5 * np.minimum(((FREQUENCY - centre) / width) ** 2, 100))
                overlap = np.fft.ifft(spectrum * template, 8192) * np.sqrt(2 * 8192) / np.linalg.norm(template)
                best = max(best, np.abs(overlap).max())
    return best


@pytest.mark.parametrize("name", FAMILIES)
def test_members_vary_fit_the_window_and_have_their_stated_snr(name):
    waveforms, truth = members({name: FAMILIES[name]}, 6)
    shapes = waveforms / np.linalg.norm(waveforms, axis=1, keepdims=True)
    spectra = np.abs(np.fft.rfft(shapes))
    assert np.corrcoef(spectra).min() < 0.999
    assert np.sum(shapes[:, np.abs(TIME) > 0.9] ** 2, axis=1).max() < 0.01
    assert best_tile_by_exhaustion(waveforms[0]) == pytest.approx(truth.snr[0], rel=0.1)


def test_the_tile_snr_of_a_sine_gaussian_is_its_norm():
    waveforms, truth = members({"tone": Family(1, lambda rng: bump(0.02) * np.cos(2 * np.pi * 203 * TIME))}, 8)
    np.testing.assert_allclose(np.linalg.norm(waveforms, axis=1), truth.snr, rtol=0.08)


def test_glitches_have_both_signs_and_miss_their_trigger_by_up_to_20_ms():
    waveforms, _ = members(SPIKE, 64)
    peaks = np.abs(waveforms).argmax(axis=1)
    assert 20 < np.sum(waveforms[np.arange(64), peaks] > 0) < 44
    assert 0.017 < np.abs(TIME[peaks]).max() < 0.0202


def test_snr_follows_a_truncated_power_law():
    rng = np.random.default_rng(0)
    snrs = [draw_snr(rng) for _ in range(5000)]
    assert stats.kstest(snrs, stats.truncpareto(1.3, 1000 / 7.5, scale=7.5).cdf).pvalue > 0.01


def test_snippets_have_unit_noise_and_labels_in_their_shares():
    samples, truth = simulate_snippets({"a": Family(3, false_trigger), "b": Family(1, false_trigger)}, 400, 0)
    assert (samples.shape, samples.dtype) == ((400, 8192), np.float32)
    assert samples.std() == pytest.approx(1, abs=0.002)
    assert np.mean(truth.label == "a") == pytest.approx(0.75, abs=0.06)
    assert np.diff(truth.gps_time).min() >= 4


def test_the_seed_decides_the_set_for_snippets_and_strain_alike():
    samples, truth = simulate_snippets(SETS["demo"], 70, 1)
    np.testing.assert_array_equal(samples, simulate_snippets(SETS["demo"], 70, 1)[0])
    assert not truth.equals(simulate_snippets(SETS["demo"], 70, 2)[1])
    assert truth.equals(pd.concat([part for _, part in simulate_strain(SETS["demo"], 70, 1)], ignore_index=True))


@pytest.mark.parametrize("curve", [NoiseCurve(), NoiseCurve(seismic=3, thermal=0.7, shot=1.5)])
def test_strain_has_the_curves_spectrum_and_a_mains_line(curve):
    series, _ = next(simulate_strain(QUIET, 20, 0, curve))
    frequency, power = signal.welch(series.samples.astype(float), 4096, nperseg=4 * 4096)
    ratio = np.sqrt(power) / curve.asd(frequency)
    for low, high in [(10, 30), (30, 100), (100, 2000)]:
        assert np.median(ratio[(frequency > low) & (frequency < high)]) == pytest.approx(1, abs=0.03)
    assert ratio[frequency == 60] > 2


def test_whitened_strain_holds_each_glitch_at_its_trigger():
    curve = NoiseCurve(shot=2)
    waveforms, truth = members(SETS["detector"], 12, noise=curve)
    series, _ = next(simulate_strain(SETS["detector"], 12, 0, curve))
    asd = curve.asd(np.fft.rfftfreq(len(series.samples), 1 / 4096))
    white = np.fft.irfft(np.fft.rfft(series.samples.astype(float)) / asd / np.sqrt(2048))
    for time, waveform in zip(truth.gps_time, waveforms, strict=True):
        cut = white[round((time - 1 - series.start) * 4096) :][:8192]
        assert abs((cut - waveform) @ waveform) <= 4 * np.linalg.norm(waveform)


def test_company_lies_in_strain_and_snippets_alike_and_keeps_clear_of_other_glitches():
    twins = {
        "spike": Family(
            1, SPIKE["spike"].shape, lambda _: 400, lambda _, shape: [Companion(at, 0.5, shape) for at in (-3, 0.5)]
        )
    }
    samples, truth = simulate_snippets(twins, 5, 0)
    ((series, _),) = simulate_strain(twins, 5, 0)
    asd = NoiseCurve().asd(np.fft.rfftfreq(len(series.samples), 1 / 4096))
    white = np.fft.irfft(np.fft.rfft(series.samples.astype(float)) / asd / np.sqrt(2048))
    peaks, _ = signal.find_peaks(np.abs(white), 20, distance=400)
    assert series.start + peaks / 4096 - np.add.outer(truth.gps_time.to_numpy(), [-3, 0, 0.5]).ravel() == pytest.approx(
        0, abs=0.021
    )
    assert np.abs(samples[:, 6144]) / np.abs(samples).max(axis=1) == pytest.approx(0.5, abs=0.06)
    assert np.diff(truth.gps_time).min() >= 7.5


def test_rumbles_are_in_the_noise_and_not_in_the_answers():
    segments = list(simulate_segments({**QUIET, "rumble": replace(SETS["trains"]["rumble"], share=1)}, 192, 0))
    assert {label for segment in segments for label in segment.truth.label} == {"noise"}
    assert any(segment.extras for segment in segments)


def test_more_shot_noise_hides_a_glitchs_high_frequencies():
    def mean_frequency(curve):
        return np.average(FREQUENCY, weights=np.abs(np.fft.rfft(members(SPIKE, 1, noise=curve)[0][0])) ** 2)

    assert mean_frequency(NoiseCurve(shot=3)) < 0.9 * mean_frequency(NoiseCurve())


def test_written_snippets_are_the_simulated_ones(tmp_path):
    write_simulation(tmp_path, "demo", 70, 3, strain=False)
    samples, truth = simulate_snippets(SETS["demo"], 70, 3)
    with h5py.File(tmp_path / "snippets.h5") as file:
        np.testing.assert_array_equal(file["waveforms"], samples)
        np.testing.assert_array_equal(file["gps_time"], truth.gps_time)
        assert file["waveforms"].attrs["sample_rate"] == 4096
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "truth.csv"), truth, rtol=0, atol=1e-6)


def test_gwpy_reads_written_strain_as_open_data(tmp_path):
    from gwpy.timeseries import TimeSeries

    write_simulation(tmp_path / "set", "demo", 5, 3, strain=True)
    [(series, truth)] = simulate_strain(SETS["demo"], 5, 3)
    [path] = (tmp_path / "set/strain").iterdir()
    read = TimeSeries.read(path, format="hdf5.gwosc")
    assert tuple(read.span) == (series.start, series.end)
    np.testing.assert_array_equal(read.value, series.samples)
    np.testing.assert_allclose(pd.read_csv(tmp_path / "set/triggers.csv").gps_time, truth.gps_time, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "count", "seed", "cause"),
    [
        ("nope", 5, 0, "choose from demo"),
        ("demo", 0, 0, "from 1"),
        ("demo", 10**9, 0, "from 1"),
        ("demo", 5, -1, "seed"),
    ],
)
def test_a_bad_request_writes_nothing(tmp_path, name, count, seed, cause):
    with pytest.raises(GlitchclustError, match=cause):
        write_simulation(tmp_path / "set", name, count, seed, strain=False)
    assert not (tmp_path / "set").exists()


@pytest.mark.parametrize(("target", "cause"), [(".", "holds other files"), ("truth.csv", "truth.csv")])
def test_existing_files_are_left_alone(tmp_path, target, cause):
    (tmp_path / "truth.csv").write_text("mine")
    with pytest.raises(GlitchclustError, match=cause):
        write_simulation(tmp_path / target, "demo", 5, 0, strain=False)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
