"""What goes with a glitch and what stays, on white noise, where the SNRs are exact."""

from dataclasses import replace

import h5py
import lal
import lalsimulation
import numpy as np
import pytest
from edited_runs import changed
from exported_runs import two_family_run
from injected_strain import RATE, write_strain, write_triggers
from strain_files import T0

from glitchclust.base.records import Series
from glitchclust.report.drawing import draw, new_axes
from glitchclust.report.recorded import qscan, qscan_chart
from glitchclust.subtraction.command import subtract
from glitchclust.subtraction.fitting import wavelets
from glitchclust.subtraction.fitting.chirps import find_chirps
from glitchclust.subtraction.fitting.separation import NOTABLE, Target, separate
from glitchclust.waveform.measure import MEASURES

TIME = np.arange(-4 * RATE, 4 * RATE) / RATE
NO_FAMILY = wavelets.together([])


def unit(shape):
    return shape / np.linalg.norm(shape)


def pulse(frequency, at=0.0, q=3.0):
    phase = 2 * np.pi * frequency * (TIME - at)
    return unit(np.exp(-0.5 * (phase / q) ** 2) * np.cos(phase))


def arch(at=0.0, seconds=2.0, pitch=30.0):
    swing = np.clip((TIME - at) / seconds, -0.5, 0.5) * np.pi
    return unit(np.cos(swing) ** 2 * np.sin(2 * pitch * seconds * np.sin(swing)))


def merger(mass, at):
    """Spinning and unequal, and of another model than the guard's."""
    source = (0.65 * mass * lal.MSUN_SI, 0.35 * mass * lal.MSUN_SI, 0, 0, 0.4, 0, 0, -0.2, 1e9 * lal.PC_SI, *[0] * 5)
    plus, _ = lalsimulation.SimInspiralChooseFDWaveform(
        *source, 1 / 8, 20, RATE / 2, 20, None, lalsimulation.IMRPhenomXAS
    )
    frequency = np.arange(len(TIME) // 2 + 1) / 8 + 1e-3
    shape = np.fft.irfft(plus.data.data[: len(frequency)] * gain(frequency) * 1e22)
    return unit(np.roll(shape, round((4 + at) * RATE) - np.abs(shape).argmax()))


def gain(frequency):
    return 1 / np.hypot(1, (42 / np.maximum(frequency, 1)) ** 4)


def noise(seed=0):
    return np.random.default_rng(seed).standard_normal(len(TIME))


def target(frequency, at=0.0, chosen=True, reach=1.0):
    sample = (4 + at) * RATE
    return Target(sample, sample, frequency / RATE, (sample - reach * RATE, sample + reach * RATE), NO_FAMILY, chosen)


def fitted(samples, *targets):
    finding = separate(samples, RATE, gain, list(targets))[0]
    return wavelets.waveform(finding.wavelets, len(samples)), finding


def test_the_pursuit_agrees_with_one_that_refits_the_samples():
    samples = 60 * pulse(90) + 40 * pulse(110, 0.01, 9) + 30 * pulse(400, -0.004, 2)
    candidates = wavelets.loud_wavelets(samples, [2, 8, 32], 200)
    np.testing.assert_allclose(candidates["amplitude"], wavelets.project(candidates, samples), atol=0.02)
    left = samples.copy()
    while np.abs(amplitudes := wavelets.project(candidates, left)).max() > 5:
        best = candidates[[np.abs(amplitudes).argmax()]]
        best["amplitude"] = amplitudes[np.abs(amplitudes).argmax()]
        left -= wavelets.waveform(best, len(left))
    found = wavelets.pursue(candidates, np.full(len(candidates), 25.0))
    assert np.linalg.norm(samples - wavelets.waveform(found, len(samples)) - left) < 0.2


@pytest.mark.parametrize(("mass", "lag"), [(25, -0.25), (25, 0.5), (60, 0.25), (60, -0.6)])
@pytest.mark.parametrize(("glitch", "frequency"), [(pulse(150), 150), (pulse(40), 40), (arch(pitch=22), 22)])
def test_a_merger_stays_while_the_glitch_goes(glitch, frequency, mass, lag):
    beside = merger(mass, lag)
    fit, finding = fitted(60 * glitch + 20 * beside + noise(), target(frequency))
    assert abs(fit @ glitch - 60) < 6 and abs((fit - 60 * glitch) @ beside) < 3
    assert finding.other_snr > 12 and finding.other_time == pytest.approx((4 + lag) * RATE, abs=0.1 * RATE)


@pytest.mark.parametrize(("mass", "snr"), [(50, 45), (50, 120), (110, 120)])
def test_a_merger_louder_than_the_glitch_stays(mass, snr):
    glitch = 30 * arch(pitch=36)
    beside = merger(mass, 0.5)
    louder = replace(target(36), peak=4.5 * RATE)
    fit, finding = fitted(glitch + snr * beside + noise(), louder)
    assert abs((fit - glitch) @ beside) < 0.15 * snr and fit @ unit(glitch) > 25
    assert finding.other_snr == pytest.approx(snr, rel=0.2)


@pytest.mark.parametrize(("beside", "share"), [(merger(45, 0.5), 0), (pulse(300, 0.5), 1)])
def test_a_trigger_that_shows_nothing_takes_a_glitch_at_its_peak_but_no_merger(beside, share):
    fit, finding = fitted(20 * beside + noise(), replace(target(300), peak=4.5 * RATE))
    assert fit @ beside == pytest.approx(20 * share, abs=4) and finding.outer_snr == pytest.approx(20 * share, abs=5)


def test_a_signal_that_goes_with_the_glitch_is_counted():
    """It is the glitch's own waveform, so nothing can tell it from a repeat."""
    alone, both = (fitted(40 * pulse(80) + snr * pulse(80, 0.3) + noise(), target(80))[1] for snr in (0, 20))
    assert alone.outer_snr < NOTABLE and both.outer_snr == pytest.approx(20, abs=4)


def test_a_wavelets_spectrum_is_the_transform_of_its_samples():
    one = np.array([(900, 0.04, 32, 3 - 2j)], wavelets.WAVELET)
    expected = np.sqrt(2) * np.fft.rfft(wavelets.waveform(one, 4096), norm="ortho")[:512]
    np.testing.assert_allclose(one["amplitude"] @ wavelets.spectra(one, 4096, 512), expected, atol=1e-3)


def test_no_chirp_is_carved_out_of_a_loud_burst():
    for seed in range(2):
        burst = sum(pulse(*drawn) for drawn in np.random.default_rng(seed).uniform([25, -0.4], [150, 0.4], (60, 2)))
        samples = 500 * unit(burst) + noise(seed)
        chirps = find_chirps(samples, RATE, gain, np.zeros(0))
        assert not any(chirp.stays for chirp in chirps)


def test_repeats_go_but_not_strangers_nor_other_rows():
    parts = np.array([pulse(150), -pulse(150, 0.4), pulse(500, -0.3, 12), pulse(150, -0.7), pulse(150, 2)])
    fit, finding = fitted(40 * parts.sum(axis=0) + noise(), target(150), target(150, -0.7, chosen=False))
    np.testing.assert_allclose(parts @ fit, [40, 40, 0, 0, 0], atol=5)
    assert finding.repeats == 1 and finding.other_snr > 30


def test_a_pulse_leaves_the_arch_that_it_lies_on():
    fit, _ = fitted(80 * arch() + 30 * pulse(300) + noise(), target(300))
    np.testing.assert_allclose([fit @ arch(), fit @ pulse(300)], [0, 30], atol=5)


def test_a_long_train_goes_whole_and_a_merger_within_it_stays(tmp_path):
    """Only two arches have a trigger, and the train is longer than a section."""
    places = np.arange(40.0, 78.0, 2.0)
    beside = merger(40, 0.3)
    white = np.random.default_rng(0).standard_normal(128 * RATE)
    around = [slice(round((at - 4) * RATE), round((at + 4) * RATE)) for at in places]
    for span in around:
        white[span] += 40 * arch(pitch=24)
    white[around[9]] += 20 * beside
    write_strain(tmp_path / "in", 1e-22 * white)
    run = two_family_run(strain=tmp_path / "in", triggers=write_triggers(tmp_path, places[[1, -2]]))
    values = run.glitches.values.copy()
    values[:, [MEASURES.index("train_start"), MEASURES.index("train_end")]] = T0 + 39, T0 + 79
    subtract(changed(run, glitches=replace(run.glitches, values=values)), tmp_path / "out", "low")
    with h5py.File(next(tmp_path.glob("out/strain/*"))) as file:
        cleaned = 1e22 * file["strain/Strain"][()]
    cleaned[around[9]] -= 20 * beside
    assert max(abs(cleaned[span] @ arch(pitch=24)) for span in around) < 4
    assert cleaned[around[9]] @ beside > -5


@pytest.mark.parametrize("duration", [0.5, 4])
def test_a_qscan_has_the_energy_of_noise_and_of_a_tile(duration):
    band = (20, 800)
    q = 11.3
    loud = Series(T0 - 4, RATE, 30 * pulse(200, 0.1, q / np.sqrt(2)))
    energy = qscan(loud, T0, duration, band, q)
    row, column = np.unravel_index(energy.argmax(), energy.shape)
    assert energy.max() == pytest.approx(30**2 / 2, rel=0.06)
    assert 20 * 40 ** ((row + 0.5) / len(energy)) == pytest.approx(200, rel=0.05)
    assert ((column + 0.5) / energy.shape[1] - 0.5) * duration == pytest.approx(0.1, abs=duration / 200)
    assert 0.7 < qscan(replace(loud, samples=noise()), T0, duration, band, q).mean() < 1.5
    ax = draw(qscan_chart(loud, T0, duration, band), new_axes(4, 3))
    assert (ax.get_xlim(), ax.get_ylim(), ax.get_yscale()) == ((-duration / 2, duration / 2), band, "log")


def test_strain_that_was_whitened_before_still_has_its_mergers_found_and_its_arches_removed():
    samples = 60 * arch(pitch=26) + 20 * merger(60, 0.4) + noise()
    (finding,) = separate(samples, RATE, np.ones_like, [target(26)])
    fit = wavelets.waveform(finding.wavelets, len(samples))
    assert finding.chirp and finding.other_snr == pytest.approx(20, abs=4) and fit @ arch(pitch=26) > 55
