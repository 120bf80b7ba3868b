import numpy as np
import pandas as pd
import pytest
from gwpy.timeseries import TimeSeries
from injected_strain import QUICK, command
from scipy.signal import butter, sosfilt

from glitchclust.base.records import Series
from glitchclust.observe.below_band import reason_below_band

RATE = 1024
T0 = 1_250_000_000


def strain(seconds, *events, seed=0):
    """Noise that rises 600-fold from 10 to 2 Hz, with events of (time, SNR, frequency)."""
    time = np.arange((seconds + 8) * RATE) / RATE - 8
    white = np.random.default_rng(seed).standard_normal(len(time))
    for centre, snr, frequency in events:
        cycles = (time - centre) * frequency
        pulse = np.exp(-((cycles / 1.5) ** 2)) * np.cos(2 * np.pi * cycles)
        white += snr * pulse / np.linalg.norm(pulse)
    coloured = white + 3000 * sosfilt(butter(4, 2, fs=RATE, output="sos"), white)
    return Series(T0, RATE, (1e-21 * coloured[8 * RATE :]).astype("f4"))


@pytest.mark.parametrize(("frequency", "low_frequency"), [(4, 10), (7, 10), (15, 30)])
def test_a_loud_event_is_placed_in_frequency(frequency, low_frequency):
    reason = reason_below_band(strain(32, (16, 30, frequency)), T0 + 16.2, low_frequency)
    assert float(reason.split()[4]) == pytest.approx(frequency, rel=0.2)
    assert f"signal.low_frequency ({low_frequency} Hz)" in reason


def test_noise_and_events_within_the_band_give_no_reason():
    series = strain(600, (100, 300, 16), (200, 300, 100))
    series.samples[300 * RATE : 310 * RATE] = 0
    series.samples[316 * RATE : 330 * RATE] = np.nan
    times = [*range(2, 298), 313, *range(333, 598)]
    assert not any(reason_below_band(series, T0 + time, 10) for time in times)
    assert not any(reason_below_band(strain(seconds), T0 + seconds / 2, 10) for seconds in (1, 4, 6))


def test_a_run_names_the_setting_and_its_option_brings_the_event_in(tmp_path, caplog):
    samples = strain(48, (16, 40, 6), (32, 30, 100)).samples
    TimeSeries(samples, t0=T0, sample_rate=RATE, name="L1:X").write(tmp_path / "a.h5")
    (tmp_path / "t.txt").write_text(f"{T0 + 16}\n{T0 + 24}\n{T0 + 32}")
    (tmp_path / "job.yaml").write_text(f"strain: a.h5\ntriggers: t.txt\nout: run\nworkers: 1\n{QUICK}")
    assert command("run", tmp_path / "job.yaml").exit_code == 0
    ((time, reason),) = pd.read_csv(tmp_path / "run/skipped.csv").to_numpy()
    assert time == T0 + 16 and "signal.low_frequency" in reason and "--low-frequency" in caplog.text
    assert command("run", tmp_path / "job.yaml", "--low-frequency", 3, "--overwrite").exit_code == 0
    assert pd.read_csv(tmp_path / "run/assignments.csv").snr[0] > 20
