import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import chirp
from waveforms import BAND, RATE, TIME, measured, noisy, ringdown, unit, wavelet

from glitchclust.waveform.descriptors import NAMES, describe
from glitchclust.waveform.element import smoothed_energy
from glitchclust.waveform.likelihood import spectra_of
from glitchclust.waveform.measure import loudness
from glitchclust.waveform.packed import concatenate_packed, pack

SWEEP = unit(np.exp(-0.5 * (TIME / 0.08) ** 2) * chirp(TIME, 250, 0.2, 400))


def described(waveform):
    spectra = spectra_of(waveform.astype(np.float32)[None])
    return dict(zip(NAMES, describe(spectra, RATE)[0][0], strict=True))


@pytest.mark.parametrize("shape", [wavelet(120, 3.5), wavelet(30, 20), ringdown(900, 20), SWEEP])
@pytest.mark.parametrize(("snr", "overlap"), [(20, 0.92), (1000, 0.9995)])
def test_denoising_recovers_the_waveform_and_its_snr(shape, snr, overlap):
    glitches = measured(noisy(np.tile(snr * shape, (8, 1))))
    assert np.median([unit(row) @ shape for row in glitches.waveforms.unpack(np.arange(8))]) > overlap
    assert np.median(glitches["snr"]) == pytest.approx(snr, rel=0.1)


def test_evidence_parts_noise_from_faint_glitches():
    of_noise = measured(noisy(np.zeros((200, 2 * RATE))))["log_evidence"]
    of_glitches = measured(noisy(np.tile(9 * wavelet(200, 6, at=0.02), (50, 1))))["log_evidence"]
    assert of_noise.max() < 5 < of_glitches.min()
    assert np.exp(of_noise).mean() == pytest.approx(1, abs=0.45)  # as any Bayes factor does under its null


def test_time_frequency_and_extent_of_a_wavelet():
    glitches, sigma = measured(noisy(500 * wavelet(200, 10, at=0.01234))), 10 / (2 * np.pi * 200 * np.sqrt(2))
    assert glitches["gps_time"][0] == pytest.approx(0.01234, abs=3e-4)
    assert glitches["peak_frequency"][0] == pytest.approx(200, abs=3)
    assert glitches["duration"][0] == pytest.approx(3.29 * sigma, rel=0.1)
    assert glitches["bandwidth"][0] == pytest.approx(3.29 / (4 * np.pi * sigma), rel=0.05)
    assert glitches["fisher_p"][0] < 1e-10
    assert glitches["fisher_frequency"][0] == pytest.approx(200, abs=8)


@given(st.floats(-0.3, 0.3), st.sampled_from([-1e3, 1e-3]), st.floats(40, 600))
def test_descriptors_ignore_amplitude_sign_and_time(at, scale, frequency):
    moved, plain = described(scale * wavelet(frequency, 2, at)), described(wavelet(frequency, 2))
    assert moved | {"log_snr": 0} == pytest.approx(plain | {"log_snr": 0}, abs=0.03)


def test_descriptors_of_a_gaussian_wavelet_are_its_moments():
    shape = described(wavelet(300, 20))
    assert shape["log_frequency"] == pytest.approx(np.log(300), abs=0.01)
    assert shape["log_bandwidth"] == pytest.approx(np.log(1 / (20 * np.sqrt(2))), abs=0.1)
    assert shape["log_duration"] == pytest.approx(np.log(20 / (2 * np.pi * 300 * np.sqrt(2))), abs=0.1)


def test_descriptors_part_shapes_with_the_same_spectrum():
    assert described(SWEEP)["chirp"] > 0.9 > -0.9 > described(SWEEP[::-1])["chirp"]
    assert described(ringdown(300, 15))["time_skew"] > 0.1 > -0.1 > described(ringdown(300, 15)[::-1])["time_skew"]
    assert described(wavelet(100, 1))["phase_cos"] > 0.1 > -0.1 > described(wavelet(100, 1, phase=1.57))["phase_cos"]


@pytest.mark.parametrize(
    ("other", "neighbour"),
    [(wavelet(100, 3, at=0.7), np.inf), (wavelet(600, 3, at=-0.3), np.inf), (wavelet(100, 3, at=0.3), 0.3)],
)
def test_a_louder_transient_nearby_is_left_out(other, neighbour):
    glitches = measured(noisy(15 * wavelet(100, 3) + 200 * other), neighbour)
    assert glitches["gps_time"][0] == pytest.approx(0, abs=0.005)
    assert glitches["snr"][0] == pytest.approx(15, rel=0.2)


@pytest.mark.parametrize("gap", [0.3, 0.5])
@pytest.mark.parametrize("repeats", [[1], [-1, 1], [-1, 1, 2]])
def test_descriptors_do_not_count_the_repeats_of_a_train(gap, repeats):
    alone = 30 * wavelet(35, 8)
    train = alone + sum(24 * wavelet(35, 8, at=gap * number) for number in repeats if gap * number < 0.9)
    of_train, of_one = described(train), described(alone)
    assert of_train.pop("log_extent") > of_one.pop("log_extent") + 0.5
    assert of_train == pytest.approx(of_one, abs=0.05)


def test_a_ringing_tail_is_part_of_its_element():
    assert described(100 * ringdown(100, 60))["log_snr"] == pytest.approx(np.log(100), abs=0.01)


def test_the_echo_tells_the_relative_sign_of_a_double_pulse():
    same, opposite = (described(wavelet(400, 2.5) + sign * wavelet(400, 2.5, at=0.01))["echo"] for sign in (1, -1))
    assert [same, opposite, described(wavelet(400, 2.5))["echo"]] == pytest.approx([0.5, -0.5, 0], abs=0.05)


def test_a_repeat_belongs_to_its_glitch():
    glitches = measured(noisy(30 * wavelet(100, 3) + 25 * wavelet(100, 3, at=0.3)))
    assert glitches["snr"][0] == pytest.approx(np.hypot(30, 25), rel=0.1)


@given(st.floats(15, 1800), st.floats(1, 40), st.floats(-0.9, 0.9), st.floats(5, 1e4))
def test_packing_loses_less_than_the_noise(frequency, q, at, snr):
    waveforms = np.array([SWEEP, snr * wavelet(frequency, q, at)], np.float32)
    packed = concatenate_packed([pack(waveforms).take(np.array([1])), pack(waveforms)])
    error = np.linalg.norm(packed.unpack(np.array([0, 2])) - waveforms[1], axis=1)
    assert (error < 0.5 + 5e-4 * snr).all()


def test_the_envelope_is_a_gaussian_convolution_of_the_blocks_energies():
    analytic = np.random.default_rng(0).normal(size=(3, 2048)) * np.geomspace(1e4, 1e-4, 2048) * (0.6 + 0.8j)
    taps = np.exp(-0.5 * (np.arange(-20, 21) / 256 / 0.02) ** 2)
    expected = [np.convolve(row, taps, "same") for row in (np.abs(analytic) ** 2).reshape(3, 512, 4).sum(axis=2)]
    np.testing.assert_allclose(smoothed_energy(analytic.astype(np.complex64)), expected, rtol=1e-5)


@given(st.lists(st.integers(0, 5), max_size=12))
def test_any_choice_of_packed_rows_joins_whole(rows):
    packed, rows = pack(np.random.default_rng(0).normal(size=(6, 256)).astype(np.float32)), np.array(rows, int)
    joined = concatenate_packed([packed.take(rows), packed])
    assert len(joined.values) == joined.bins.sum()
    np.testing.assert_allclose(joined.unpack(np.arange(len(joined))), packed.unpack(np.r_[rows, :6]), atol=1e-5)


def test_loudness_alone_is_that_of_the_whole_measurement():
    pair = 20 * wavelet(200, 6) + 60 * wavelet(60, 8, at=0.7)
    samples = noisy(np.array([pair, 9 * wavelet(400, 20), 0 * pair]))
    glitches = measured(samples)
    snr, log_evidence = loudness(samples, np.full((3, 2), np.inf), BAND)
    np.testing.assert_allclose([snr, log_evidence], [glitches["snr"], glitches["log_evidence"]], rtol=1e-5)
    assert snr[0] == pytest.approx(20, rel=0.15)
