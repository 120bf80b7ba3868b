import numpy as np
import pytest
from coloured_strain import GPS, blip, coloured, recovered, strain, white

from glitchclust.base.records import Series
from glitchclust.config.sections import SignalConfig
from glitchclust.signal.damage import find_damage
from glitchclust.signal.strain import search, usable, windows_at

SETTINGS = SignalConfig()
RATE = 2048
T = np.arange(100 * RATE) / RATE
GLITCHES = [(34, blip(30)), (70, blip(30))]


def one_nan(x):
    return np.where(T == 50, np.nan, x)


def gap(x):
    return np.where((T >= 50) & (T < 54), np.nan, x)


def gate(x):
    return x * np.sin(np.pi / 2 * np.clip((np.abs(T - 50.5) - 0.25) / 0.5, 0, 1)) ** 2


def tripling(x):
    return x * np.where(T < 50.3, 1, 3)


def calming(x):
    return x * np.where(T < 50.3, 3, 1)


def lock_loss(x):
    runaway = 1e-16 * np.random.default_rng(1).standard_normal(len(T))
    return np.select([T < 50, T < 52.5, T < 54], [x, runaway, np.nan], x)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (one_nan, "NaN"),
        (gap, "gap"),
        (gate, "gated"),
        (tripling, "level"),
        (calming, "level"),
        (lock_loss, "lock loss"),
    ],
)
def test_damage_raises_no_trigger_and_spares_its_surroundings(damage, cause):
    series = Series(GPS, RATE, damage(strain(100, GLITCHES, RATE).samples).astype(np.float32))
    times, live, *_ = search(series, SETTINGS, (GPS, GPS + 100))
    assert times - GPS == pytest.approx([34, 70], abs=0.01)
    assert len(live) == 2
    assert 44 <= live[0, 1] - GPS <= 48.5
    windows = windows_at(series, GPS + np.array([34, 49.5, 70]), SETTINGS)
    assert [recovered(row, blip(30)) for row in windows.samples] == pytest.approx([1, 1], abs=0.12)
    assert cause in windows.skipped[1]


def test_a_level_that_triples_under_steady_lines():
    samples = white(100, GLITCHES, RATE) * np.where(T < 50, 1, 3)
    series = coloured(samples, RATE, lines=[(60, 1e-22), (500.2, 1e-21)])
    assert search(series, SETTINGS, (GPS, GPS + 100))[0] - GPS == pytest.approx([34, 70], abs=0.01)


def test_a_faint_glitch_keeps_its_snr_beside_a_very_loud_one():
    series = strain(40, [(20, blip(10_000)), (23, blip(15))], RATE)
    alone = strain(40, [(23, blip(15))], RATE)
    beside, apart = (windows_at(data, np.array([GPS + 23]), SETTINGS).samples[0] for data in (series, alone))
    assert np.linalg.norm(beside - apart) < 0.05 * np.linalg.norm(apart)


def test_usable_time_is_where_windows_exist():
    samples = strain(60, rate=256).samples
    samples[20 * 256 : 21 * 256] = samples[24 * 256] = np.nan
    samples[40 * 256 : 42 * 256] = 0
    series = Series(GPS, 256, samples)
    assert usable(find_damage(series)) - GPS == pytest.approx(np.array([[2, 18], [26, 37], [45, 58]]), abs=0.01)
    times = np.arange(-1.5, 62)
    windows = windows_at(series, GPS + times, SETTINGS)
    assert times[windows.index].tolist() == [*np.arange(2.5, 18), *np.arange(26.5, 37), *np.arange(45.5, 58)]
    assert np.isfinite(windows.samples).all()
    reasons = {times[row]: reason for row, reason in windows.skipped.items()}
    assert reasons[22.5] == "too short to whiten"
    assert "start of the data" in reasons[-1.5]
    assert "end of the data" in reasons[59.5]


@pytest.mark.parametrize("samples", [np.full(8192, np.nan), np.zeros(8192), np.empty(0)])
def test_a_series_without_data_gives_nothing(samples):
    series = Series(GPS, 256, samples)
    times, live, *_ = search(series, SETTINGS, (GPS, GPS + 32))
    assert times.size == live.size == usable(find_damage(series)).size == 0
    assert list(windows_at(series, np.array([GPS + 16]), SETTINGS).skipped) == [0]
