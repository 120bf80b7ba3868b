import numpy as np
import pandas as pd
import pytest
from auxiliary_days import SECONDS, START, glitches, smooth, wandering, write_series

from glitchclust import GlitchclustError, witness

LIVE = [(START, START + SECONDS)]
CLOCK = START + 10.0 * np.arange(SECONDS // 10)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def table(rng):
    return glitches(rng, blip=300, tomte=200)


def family(rng, rate, count=400):
    """With times drawn from a rate at each tick of CLOCK, and that tick."""
    ticks = rng.choice(len(rate), count, p=rate / rate.sum())
    return pd.DataFrame({"gps_time": CLOCK[ticks] + rng.uniform(-5, 5, count), "tick": ticks})


@pytest.mark.parametrize("layout", ["series", "wide", "long"])
def test_a_rate_is_related_to_the_slow_channel_that_drives_it(rng, table, tmp_path, layout):
    minutes = START + 60.0 * np.arange(SECONDS // 60)
    slow = {name: wandering(rng, len(minutes), 0.6) for name in ("L1:GROUND", "L1:WIND")}
    times = np.repeat(minutes, rng.poisson(6 * np.exp(slow["L1:GROUND"])))
    table = pd.concat([table, pd.DataFrame({"gps_time": times + rng.uniform(0, 60, len(times)), "label": "arch"})])
    slow["L1:GROUND"][50:80] = np.nan
    slow["L1:STUCK"] = np.full(len(minutes), 0.1)
    path = tmp_path / "trends.csv"
    wide = pd.DataFrame({"gps": minutes + 30} | slow)
    if layout == "series":
        path = write_series(tmp_path / "trends.h5", {name: (1 / 60, values) for name, values in slow.items()})
    else:
        (wide if layout == "wide" else wide.melt("gps", var_name="channel")).to_csv(path, index=False)
    found = witness(table, trends=path)
    (row,) = found.trends[found.trends.p_value < 1e-4].itertuples()
    assert (row.family, row.channel, row.related) == ("arch", "L1:GROUND", True) and row.correlation > 0.6
    assert found.channels.set_index("channel").problem["L1:STUCK"] == "it is constant"


@pytest.mark.parametrize(
    ("comes", "shape", "ends"),
    [
        (lambda x: np.abs(x - 0.5) < 0.1, "peaks", [0.4, 0.6]),
        (lambda x: np.abs(x) > 1, "dips", [-1, 1]),
        (lambda x: x < -0.5, "falls", [-0.5]),
        (lambda x: np.abs(np.abs(x) - 0.8) < 0.1, "peaks", [-0.9, -0.7, 0.7, 0.9]),
    ],
)
def test_a_dependence_of_any_shape_is_found_with_its_values(rng, comes, shape, ends):
    beat, other = (smooth(rng, len(CLOCK), 15) for _ in range(2))
    trends = pd.DataFrame({"gps": CLOCK, "L1:VCO": 79e6 + beat, "L1:OTHER": other})
    found = witness(family(rng, comes(beat)), trends=trends, segments=LIVE)
    (row,) = found.trends.query("related").itertuples()
    assert (row.channel, row.shape) == ("L1:VCO", shape) and row.p_value < 1e-5
    given = [float(word) - 79e6 for word in row.comes_at.split() if word[0].isdigit()]
    assert given == pytest.approx(ends, abs=0.06)
    assert row.share > 0.9 and row.time_share == pytest.approx(comes(beat).mean(), rel=0.25)
    (drawn,) = found.dependences
    assert comes(drawn.edges[np.argmax(drawn.rates) + np.arange(2)].mean() - 79e6)


def test_a_family_comes_at_one_state(rng):
    state = pd.Series(100 * smooth(rng, len(CLOCK), 15).round() + 600, pd.Index(CLOCK, name="gps"), name="L1:GRD")
    found = witness(family(rng, (state == 700).to_numpy() + 0.05), trends=state, segments=LIVE)
    assert found.trends[["channel", "comes_at"]].to_numpy().tolist() == [["L1:GRD", "at 700"]]


def test_one_busy_evening_does_not_follow_a_drift(rng):
    evening = family(rng, (np.abs(np.arange(len(CLOCK)) - 1200) < 80) * 1.0)
    drifts = pd.DataFrame({"gps": CLOCK, "L1:RAMP": CLOCK - START, "L1:WALK": rng.standard_normal(len(CLOCK)).cumsum()})
    assert not witness(evening, trends=drifts, segments=LIVE).trends.related.any()


@pytest.mark.parametrize(("follows", "shape"), [(lambda x: -x, "falls"), (np.abs, "dips"), (np.zeros_like, "")])
def test_a_frequency_that_follows_a_channel_is_noted(rng, tmp_path, follows, shape):
    beat = smooth(rng, len(CLOCK), 15)
    table = family(rng, np.ones(len(CLOCK)))
    table["peak_frequency"] = 500 + 100 * follows(beat[table.tick]) + rng.normal(0, 30, len(table))
    found = witness(table, trends=pd.DataFrame({"gps": CLOCK, "L1:VCO": beat}), segments=LIVE, out=tmp_path / "out")
    (row,) = found.trends.itertuples()
    assert (row.related, row.frequency_related, row.frequency_shape) == (False, bool(shape), shape)
    assert ("Peak frequency (Hz)" in (tmp_path / "out/report.html").read_text()) == bool(shape)


@pytest.fixture
def driven(rng):
    """A family, a channel that drives it, and their correlation."""
    level = 1000 + 300 * smooth(rng, len(CLOCK), 15).round(2)
    table = family(rng, np.exp(level / 300), 2000)
    return table, level, correlation(table, pd.DataFrame({"gps": CLOCK, "wind": level}))


def correlation(table, trends):
    (value,) = witness(table, trends=trends, segments=LIVE).trends.correlation
    return value


def test_grouped_digits_are_read_and_a_word_is_named(driven, tmp_path):
    table, level, expected = driven
    cells = pd.DataFrame({"gps": CLOCK, "wind": [f"{value:,.1f}" for value in level]})
    cells.to_csv(tmp_path / "trends.csv", index=False)
    assert correlation(table, tmp_path / "trends.csv") == pytest.approx(expected, abs=1e-3) and expected > 0.7
    cells.loc[5, "wind"] = "gusty"
    cells.to_csv(tmp_path / "trends.csv", index=False)
    with pytest.raises(GlitchclustError, match=r"trends\.csv: line 7: 'gusty' in the column 'wind'"):
        correlation(table, tmp_path / "trends.csv")


@pytest.mark.parametrize("form", ["series", "table"])
def test_a_trend_with_no_samples_behind_it_is_missing(driven, rng, tmp_path, form):
    table, level, expected = driven
    counts = 160 * (rng.uniform(size=len(level)) > 0.3)
    channels = {"L1:WIND.mean": np.where(counts, level, 0), "L1:WIND.n": counts}
    trends = pd.DataFrame({"gps": CLOCK} | channels)
    if form == "series":
        trends = write_series(tmp_path / "m.h5", {name: (0.1, one) for name, one in channels.items()}, START - 5)
    assert correlation(table, trends) == pytest.approx(expected, abs=0.02)


def test_a_time_series_in_memory_is_a_trend(driven):
    from gwpy.timeseries import TimeSeries

    table, level, expected = driven
    fast = TimeSeries(level.repeat(160), t0=START - 5, sample_rate=16, name="L1:WIND", unit="m/s")
    assert correlation(table, fast) == pytest.approx(expected, abs=0.02)
