"""Gravitational waves stay."""

import h5py
import numpy as np
import pandas as pd
import pytest
from exported_runs import two_family_run
from injected_strain import RATE
from merger_runs import GLITCHES, LONE, UNDER, coloured, glitch, merger, merger_run, merger_strain, whitened
from shared_files import shared
from strain_files import T0

from glitchclust import GlitchclustError, subtract
from glitchclust.chirps import pulses
from glitchclust.chirps.mergers import frequencies, standard_gain
from glitchclust.chirps.screen import screen


def shares_taken(folder):
    """Of each merger, and of each glitch."""
    with h5py.File(folder / "strain/strain.h5") as file:
        taken = whitened(merger_strain().value - file["L1:STRAIN"][()])
    mergers = [snr * merger(time) for time, (_, snr) in (LONE | UNDER).items()]
    glitches = [snr * glitch(time) for time, (_, snr) in GLITCHES.items()]
    return np.split(np.linalg.lstsq(np.transpose(mergers + glitches), taken)[0], [len(mergers)])


def test_mergers_stay_alone_beside_a_glitch_and_under_one(tmp_path):
    table = subtract(merger_run(), tmp_path, ["low", "high"])
    mergers, glitches = shares_taken(tmp_path)
    np.testing.assert_allclose(mergers, 0, atol=0.15)
    np.testing.assert_allclose(glitches, 1, atol=0.2)
    np.testing.assert_allclose(table.gps_time - T0, list(GLITCHES), atol=0.01)
    assert table.note.str.contains("a chirp was fitted and left").tolist() == [True, False, True, True, False]
    assert len(pd.read_csv(tmp_path / "spared.csv")) == len(LONE)


def test_a_merger_that_is_asked_for_by_its_time_goes_only_with_the_override(tmp_path, caplog):
    assert subtract(merger_run(), tmp_path / "safe", time=T0 + 10).empty and "spared.csv" in caplog.text
    assert not shares_taken(tmp_path / "safe")[0].any()
    subtract(merger_run(), tmp_path / "all", time=T0 + 10, include_chirps=True)
    assert shares_taken(tmp_path / "all")[0][0] > 0.8 and pd.read_csv(tmp_path / "all/spared.csv").empty


@pytest.mark.parametrize(("scale", "rate"), [(-1.2, RATE), (1e21, 2 * RATE)])
def test_a_known_signal_stays_whatever_its_amplitude_phase_and_rate(tmp_path, scale, rate):
    signal = coloured(sum(18 * np.roll(merger(time), 4) for time in (10.0, *UNDER)), "waveform")
    signal = (scale * signal).resample(rate) if rate != RATE else scale * signal
    table = subtract(merger_run(), tmp_path, time=T0 + np.array([10, 50, 60, 70]), signal=signal)
    mergers, glitches = shares_taken(tmp_path)
    np.testing.assert_allclose(mergers, 0, atol=0.12)
    np.testing.assert_allclose(glitches[1:4], 1, atol=0.12)
    np.testing.assert_allclose(table.signal_snr_after, [np.nan, 18, 18], atol=3)
    assert table.signal_snr_before[1] != pytest.approx(table.signal_snr_after[1], abs=0.5)
    assert len(pd.read_csv(tmp_path / "spared.csv")) == 1


@pytest.mark.parametrize(("start", "scale", "cause"), [(0, 1, "must have the GPS times"), (T0, 0, "is zero")])
def test_a_signal_that_cannot_be_meant_is_refused(tmp_path, start, scale, cause):
    signal = scale * coloured(merger(10.0))
    signal.t0 = start
    with pytest.raises(GlitchclustError, match=cause):
        subtract(merger_run(), tmp_path / "out", "low", signal=signal)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("shape", [(3.0, 1.0, 0.253), (4.5, 2.5, 0.246), (5.5, 0.7, 0.25), (4.0, 20, 0.26)])
def test_a_pulse_is_recovered(shape):
    frequency = frequencies(pulses.SECONDS)
    gain = standard_gain(frequency)
    spectrum = pulses.pulse_spectra(np.array(shape), frequency) * gain * (3 - 4j)
    spectrum *= 100 / np.linalg.norm(spectrum)
    (energy,), (rough,) = pulses.best_pulses(spectrum[None], gain)
    assert 0.85 < energy / 100**2 <= 1
    np.testing.assert_allclose(pulses.refined(rough, spectrum, gain)[0], shape, rtol=0.02)


@pytest.mark.parametrize(("lag", "most"), [(0.018, 150), (0.038, 100)])
def test_protecting_the_edge_of_a_loud_real_glitch_still_quietens_it(tmp_path, lag, most):
    run = two_family_run(strain=shared("data/strain/L-L1_GWOSC_4KHZ_R1-1187008867-32.hdf5"), signal={})
    peak = run.times[run.glitches["snr"].argmax()]
    row = subtract(run, tmp_path, time=peak, protect=(peak + lag, peak + 3)).iloc[0]
    again = two_family_run(strain=tmp_path / "strain", triggers=[peak], signal={})
    assert row.residual_snr == pytest.approx(again.glitches["snr"][0], rel=0.15)
    assert row.residual_snr < most and "partly protected" in row.note


def test_a_faint_glitch_goes_from_a_row_that_is_mostly_a_merger_but_an_inspiral_does_not(tmp_path):
    beside = np.roll(glitch(70.0), round(-60.22 * RATE))
    white = 30 * merger(10.0) + 15 * beside + 25 * merger(30.0) + np.random.default_rng(1).standard_normal(len(beside))
    run = two_family_run(strain=(strain := coloured(white)), triggers=T0 + np.array([9.78, 29.7]))
    assert screen(run.glitches, run.observation.spectra).is_chirp.all()
    table = subtract(run, tmp_path, list(run.prototypes))
    with h5py.File(tmp_path / "strain/strain.h5") as file:
        taken = whitened(strain.value - file["L1:STRAIN"][()])
    np.testing.assert_allclose(np.array([merger(10.0), beside, merger(30.0)]) @ taken, [0, 15, 0], atol=3)
    assert len(table) == len(pd.read_csv(tmp_path / "spared.csv")) == 1
