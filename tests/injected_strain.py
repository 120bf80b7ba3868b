"""Coloured noise with glitches of known time and SNR, and short ways to run the product on it."""

import numpy as np
import pandas as pd
from click.testing import CliRunner
from strain_files import T0, write_gwosc

from glitchclust.cli import main
from glitchclust.config.parsing import make_config
from glitchclust.observe.observation import observe

RATE = 2048
QUICK = "signal: {sample_rate: 2048}\nsampler: {sweeps: 20, max_sweeps: 20, chains: 2}\n"


def strain(seconds, glitches, seed=0, rate=RATE):
    """`glitches` holds (time, SNR) or (time, SNR, frequency) of sine-Gaussians, added before the noise is coloured."""
    time = np.arange(seconds * rate) / rate
    white = np.random.default_rng(seed).standard_normal(len(time))
    for peak, snr, *frequency in glitches:
        near = slice(*np.searchsorted(time, [peak - 1, peak + 1]))
        cycles = (time[near] - peak) * (frequency or [120])[0]
        shape = np.exp(-(cycles**2) / 2) * np.cos(2 * np.pi * cycles)
        white[near] += snr * shape / np.linalg.norm(shape)
    frequency = np.fft.rfftfreq(len(time), 1 / rate)
    asd = np.hypot(1 + frequency / 400, (30 / np.maximum(frequency, 6)) ** 4)
    return 1e-22 * np.fft.irfft(np.fft.rfft(white) * asd)


def write_strain(folder, samples, cuts=(), rate=RATE, **options):
    """GWOSC files from T0 on, parted at the seconds in `cuts`."""
    edges = [0, *cuts, len(samples) // rate]
    spans = zip(edges[:-1], edges[1:], strict=True)
    return [write_gwosc(folder, a, b, rate, samples=samples[a * rate : b * rate], **options) for a, b in spans]


def write_triggers(folder, times):
    path = folder / "triggers.csv"
    path.write_text("gps_time\n" + "".join(f"{T0 + time:.6f}\n" for time in times))
    return path


def observed(**options):
    return observe(make_config(**{"signal": {"sample_rate": RATE}, "workers": 1} | options))


def times(result):
    return result.glitches["gps_time"] - T0


def skipped(result):
    return list(zip((result.skipped["gps_time"] - T0).round(3), result.skipped["reason"], strict=True))


def assert_same(first, second):
    np.testing.assert_array_equal(first.glitches.values, second.glitches.values)
    np.testing.assert_array_equal(first.glitches.descriptors, second.glitches.descriptors)
    np.testing.assert_array_equal(first.glitches.waveforms.values, second.glitches.waveforms.values)
    np.testing.assert_array_equal(first.live, second.live)
    pd.testing.assert_frame_equal(first.skipped, second.skipped)


def command(*words):
    return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)


def refusal(*words):
    """The one line with which the command fails."""
    result = command("--quiet", *words)
    assert result.exit_code == 1
    (line,) = result.stderr.splitlines()
    return line
