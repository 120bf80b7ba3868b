import numpy as np
import pytest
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
