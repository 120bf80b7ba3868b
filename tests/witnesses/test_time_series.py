import weakref

import numpy as np
import pandas as pd
import pytest
from auxiliary_days import START, clear_verdicts, write_frame, write_series

from glitchclust import witness
from glitchclust.inputs.auxiliary import series


@pytest.fixture
def rng():
    return np.random.default_rng(2)


def with_pulses(rng, rate, seconds, times):
    samples = rng.standard_normal(rate * seconds)
    for time in times:
        near = np.arange(round(time * rate) - 30, round(time * rate) + 30)
        samples[near] += 10 * np.exp(-(((near - time * rate) / 6) ** 2)) * np.cos(2 * np.pi * (near - time * rate) / 5)
    return samples


def glitches_at(times):
    return pd.DataFrame({"gps_time": START + times})


@pytest.mark.parametrize("form", ["h5", "gwf", "gwpy"])
def test_time_series_are_searched_at_their_own_rates(rng, tmp_path, form):
    times = 15 + 12 * np.arange(15) + rng.uniform(0, 2, 15)
    channels = {f"L1:PEM-AT_{rate}": (rate, with_pulses(rng, rate, 200, times + 0.3)) for rate in (32, 256, 2048)}
    channels["L1:PEM-QUIET"] = 512, with_pulses(rng, 512, 200, [])
    path = tmp_path / f"aux.{form}"
    if form == "gwpy":
        from gwpy.timeseries import TimeSeries

        aux = {name: TimeSeries(samples, t0=START, sample_rate=rate) for name, (rate, samples) in channels.items()}
    else:
        aux = write_series(path, channels) if form == "h5" else write_frame(path, channels, START, 200)
    found = witness(glitches_at(times), aux, workers=1).table
    assert set(found.channel) == set(channels) - {"L1:PEM-QUIET"}
    assert found.lag.to_numpy() == pytest.approx(0.3, abs=0.03) and (found.share > 0.8).all()


def test_many_frames_are_opened_once_held_a_few_at_a_time_and_give_what_one_file_does(rng, tmp_path, monkeypatch):
    seconds = 64 * 60
    times = np.arange(20, seconds - 20, 16.0) + rng.uniform(-1, 1, 238)
    channels = {f"L1:PEM-{name}": (32, with_pulses(rng, 32, seconds, times)) for name in "ABC"}
    for start in range(0, seconds, 64):
        own = {name: (32, samples[32 * start :][: 32 * 64]) for name, (_, samples) in channels.items()}
        write_frame(tmp_path / f"L-R-{START + start}-64.gwf", own, START + start, 64)
    whole = witness(glitches_at(times), write_series(tmp_path / "whole.h5", channels), workers=2)
    held = weakref.WeakSet()
    counts = []

    def open_series(*arguments, open_series=series.open_series):
        held.add(file := open_series(*arguments))
        counts.append(len(held))
        return file

    monkeypatch.setattr(series, "open_series", open_series)
    parted = witness(glitches_at(times), tmp_path / "*.gwf", workers=1)
    assert len(counts) == 60 and max(counts) < 30
    pd.testing.assert_frame_equal(parted.table, whole.table)
    assert parted.channels["count"].tolist() == [len(times)] * 3


def test_a_broken_frame_costs_only_its_own_time(rng, tmp_path):
    times = np.arange(10, 250, 11.0) + rng.uniform(-1, 1, 22)
    samples = with_pulses(rng, 32, 256, times).reshape(4, -1)
    for at, own in enumerate(samples):
        path = write_frame(tmp_path / f"L-R-{START + 64 * at}-64.gwf", {"L1:PEM-A": (32, own)}, START + 64 * at, 64)
    path.write_bytes(path.read_bytes()[:500])
    found = witness(glitches_at(times), tmp_path)
    assert found.table.share[0] == 1 and found.channels.covered_time[0] == pytest.approx(190, abs=4)
    assert path.name in found.channels.problem[1]


def test_the_steps_of_counters_flags_and_probabilities_are_their_triggers(rng, tmp_path):
    seconds = 2000
    times = np.sort(rng.choice(np.arange(10, 600, 12), 40, replace=False)) + rng.uniform(0, 2, 40)
    at = np.zeros(16 * seconds, bool)
    at[np.ceil(16 * times).astype(int)] = True
    held_noise = rng.standard_normal(seconds) + 20 * at.reshape(-1, 16).any(axis=1)
    channels = {
        "L1:COUNTER": (16, 2**30 + np.cumsum(at, dtype="i4")),
        "L1:FLAG": (16, (at | np.roll(at, 1)).astype("i4")),
        "L1:IDQ-FAP": (128, np.where(at, 1e-5, rng.uniform(0.001, 1, len(at))).repeat(8)),
        "L1:EACH_SECOND": (16, held_noise.repeat(16)),
        "L1:BUSY_FLAG": (16, np.cumsum(rng.uniform(size=len(at)) < 0.02) % 2),
        "L1:STUCK": (16, np.ones(len(at))),
    }
    path = write_series(tmp_path / "raw.h5", channels)
    found = witness(glitches_at(times), path, segments=[(START, START + seconds)], workers=1)
    assert {channel for _, channel in clear_verdicts(found)} == set(channels) - {"L1:BUSY_FLAG", "L1:STUCK"}
    assert (found.table.share[found.table.p_value < 1e-5] > 0.85).all()
    rows = found.channels.set_index("channel")
    assert rows.problem["L1:STUCK"] == "it is constant"
    for name in "L1:COUNTER", "L1:FLAG":
        assert rows.loc[name, ["kind", "count", "covered_time"]].tolist() == ["steps", 40, seconds]


def test_a_series_with_no_name_is_not_taken_for_the_strain(rng):
    from gwpy.timeseries import TimeSeries

    times = np.arange(10, 190, 12.0) + rng.uniform(-1, 1, 15)
    found = witness(glitches_at(times), TimeSeries(with_pulses(rng, 32, 200, times), t0=START, sample_rate=32))
    assert clear_verdicts(found) == {("all", "aux"): "witness"}


def test_a_noisy_channel_is_off_while_it_is_flat(rng, tmp_path):
    times = np.arange(10, 1990, 20.0) + rng.uniform(-1, 1, 99)
    samples = with_pulses(rng, 32, 2000, times)
    samples[32 * 700 :] = 0
    found = witness(glitches_at(times), write_series(tmp_path / "raw.h5", {"L1:PEM-A": (32, samples)}))
    assert found.table.share[0] > 0.95 and found.channels.covered_time[0] == pytest.approx(700, abs=15)
