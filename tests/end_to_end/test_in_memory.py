import pickle

import numpy as np
import pandas as pd
import pytest
from astropy.time import Time
from gwpy.segments import DataQualityDict, DataQualityFlag, Segment, SegmentList
from gwpy.table import EventTable
from gwpy.time import LIGOTimeGPS
from gwpy.timeseries import TimeSeries, TimeSeriesDict, TimeSeriesList
from injected_strain import RATE, assert_same, observed, refusal, strain, times, write_strain
from strain_files import T0

import glitchclust
from glitchclust.base.errors import GlitchclustError
from glitchclust.inputs.strain.opening import open_strain
from glitchclust.inputs.tables.segments import read_segments
from glitchclust.inputs.tables.triggers import read_triggers

SAMPLES = strain(24, [(8, 30), (16, 40)])
TIMES = np.array([T0 + 8.25, T0 + 16.5])


def series(samples=SAMPLES, start=0, name="L1:STRAIN"):
    return TimeSeries(samples, t0=T0 + start, sample_rate=RATE, name=name)


def test_strain_in_any_form_gives_what_its_files_give(tmp_path):
    expected = observed(strain=write_strain(tmp_path, SAMPLES))
    assert times(expected).round(2).tolist() == [8, 16]
    halves = [series(SAMPLES[8 * RATE :], 8), series(SAMPLES[: 8 * RATE])]
    both = TimeSeriesDict({"H1": series(-SAMPLES, name=None), "L1": series(name=None)})
    mixed = [*write_strain(tmp_path / "part", SAMPLES[: 8 * RATE]), series(SAMPLES[8 * RATE :], 8, "L1:Strain")]
    for given in (series(), halves, TimeSeriesList(*halves), both, mixed):
        assert_same(observed(strain=given, detector="L1"), expected)


def test_the_cache_goes_by_the_samples_and_their_times(tmp_path):
    given = series(SAMPLES.copy())
    assert times(observed(strain=given, cache=tmp_path)).round(2).tolist() == [8, 16]
    np.testing.assert_array_equal(given.value, SAMPLES)
    given.value[:] = strain(24, [(12, 30)])
    assert times(observed(strain=given, cache=tmp_path)).round(2).tolist() == [12]
    assert times(observed(strain=series(given.value, 1), cache=tmp_path)).round(2).tolist() == [13]


def test_a_worker_is_sent_only_its_samples():
    part = pickle.dumps(open_strain(series()).within(T0 + 4, T0 + 6))
    assert len(part) < 0.1 * SAMPLES.nbytes
    np.testing.assert_array_equal(pickle.loads(part).read(T0 + 4, T0 + 6).samples, SAMPLES[4 * RATE : 6 * RATE])


def test_a_saved_config_does_not_pass_for_one_that_repeats_the_run(tmp_path):
    quick = {"signal": {"sample_rate": RATE}, "sampler": {"sweeps": 8, "max_sweeps": 8, "chains": 2}}
    run = glitchclust.run(strain=series(), triggers=[T0 + 8], out=tmp_path / "run", **quick)
    saved, again = tmp_path / "run/config.yaml", tmp_path / "again"
    assert "`strain` was given in memory" in refusal("run", saved, "--out", again)
    with pytest.raises(GlitchclustError, match="`triggers` was given in memory"):
        glitchclust.run(saved, strain=series(), out=again)
    repeated = glitchclust.run(saved, strain=series(), triggers=[T0 + 8], out=again)
    pd.testing.assert_frame_equal(repeated.assignments, run.assignments)
    assert len(pickle.dumps(run.config)) < 10_000


@pytest.mark.parametrize(
    "given",
    [
        TIMES,
        list(TIMES),
        [LIGOTimeGPS(time) for time in TIMES],
        pd.Series(TIMES),
        pd.DataFrame(TIMES),
        pd.DataFrame({"GPStime": TIMES[::-1]}),
        pd.DataFrame({"time": pd.to_datetime(Time(TIMES, format="gps").utc.iso, utc=True).tz_convert("Asia/Tokyo")}),
        EventTable({"peak_time": TIMES.astype(int), "peak_time_ns": [250_000_000, 500_000_000]}),
        EventTable({"time": Time(TIMES, format="gps")}),
        EventTable({"time": TIMES})["time"],
        Time(TIMES, format="gps"),
    ],
)
def test_triggers(given):
    np.testing.assert_allclose(read_triggers(given).times, TIMES, rtol=0, atol=1e-6)


PAIRS = [(T0, T0 + 2.5), (T0 + 4, T0 + 6)]
FLAG = DataQualityFlag("L1:OK:1", active=PAIRS, known=[(T0, T0 + 9)])


@pytest.mark.parametrize(
    "given",
    [
        PAIRS,
        np.array(PAIRS),
        SegmentList(Segment(*map(LIGOTimeGPS, pair)) for pair in PAIRS),
        FLAG,
        DataQualityDict({FLAG.name: FLAG}),
        pd.DataFrame(PAIRS, columns=["start", "stop"]),
    ],
)
def test_segments(given):
    assert list(map(tuple, read_segments(given))) == PAIRS
    assert list(map(tuple, read_segments(Segment(*PAIRS[0])))) == PAIRS[:1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"strain": SAMPLES}, "not ndarray: give samples as TimeSeries"),
        ({"strain": series(SAMPLES * 1j)}, "real numbers"),
        ({"segments": SegmentList()}, "no segments"),
        ({"triggers": TIMES.astype("f4")}, "single precision"),
        ({"triggers": np.array([T0, np.nan])}, "row 2: nan is not a time"),
        ({"triggers": np.ones((3, 2))}, "only the columns gps_time"),
    ],
)
def test_faults_are_named(options, cause):
    with pytest.raises(GlitchclustError, match=cause):
        observed(**{"strain": series()} | options)


def test_no_triggers_is_not_a_search():
    assert len(observed(strain=series(), triggers=np.empty(0)).glitches) == 0


def test_bad_examples_are_refused_before_anything_is_measured(tmp_path):
    (tmp_path / "examples.csv").write_text(f"gps_time,note\n{T0 + 8},a")
    words = "--strain", *write_strain(tmp_path, SAMPLES), "--examples", tmp_path / "examples.csv"
    assert "examples.csv: it has no label column" in refusal("run", *words, "--out", tmp_path / "run")
    assert not (tmp_path / ".glitchclust-cache").exists()
