import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from edited_runs import changed
from exported_runs import HIGH, LOW
from gwpy.io.cache import read_cache, sieve
from gwpy.segments import DataQualityDict, DataQualityFlag, Segment, SegmentList
from gwpy.table import EventTable
from gwpy.timeseries import TimeSeries
from hypothesis import example, given
from hypothesis import strategies as st
from igwn_segments.utils import fromsegwizard
from injected_strain import RATE, command, refusal
from strain_files import T0

from glitchclust import GlitchclustError, label
from glitchclust.exports.command import export
from glitchclust.exports.files import file_stems
from glitchclust.waveform.measure import MEASURES


def read_as_hveto(cache, start, end):
    """The steps of hveto.triggers.get_triggers for Omicron files."""
    (path,) = sieve(read_cache(str(cache)), segment=Segment(start, end))
    return EventTable.read(path, path="triggers", columns=["time", "frequency", "snr"])


def test_hveto_reads_the_triggers(run, tmp_path):
    export(run, tmp_path)
    table = read_as_hveto(tmp_path / "triggers/high.lcf", T0 + 5, T0 + 6)
    time, snr, frequency = np.transpose(HIGH)
    np.testing.assert_allclose(table["time"] - T0, time, atol=0.002)
    np.testing.assert_allclose(table["snr"], snr, rtol=0.15)
    np.testing.assert_allclose(table["frequency"], frequency, rtol=0.15)


def test_a_folder_that_a_cache_cannot_name_is_pointed_out(run, tmp_path, caplog):
    export(run, tmp_path / "two words")
    assert "hveto cannot read" in caplog.text


def test_vetoes_cover_each_glitch_and_little_else(run, tmp_path):
    summary = export(run, tmp_path).set_index("name")
    flag = DataQualityFlag.read(tmp_path / "vetoes/low.json")
    assert (flag.name, flag.isgood) == ("L1:GLITCHCLUST-low:1", False)
    for (start, end), (time, snr, frequency) in zip(flag.active, LOW, strict=True):
        grid = time + np.linspace(-1, 1, 20001)
        energy = (np.exp(-(((grid - time) * frequency) ** 2) / 2) * np.cos(2 * np.pi * (grid - time) * frequency)) ** 2
        assert snr * np.sqrt(energy[(grid < start - T0) | (grid > end - T0)].sum() / energy.sum()) < 5
        assert end - start < 0.3
    np.testing.assert_array_equal(flag.known, run.live)
    assert summary.dead_share["low"] == pytest.approx(abs(flag.active) / abs(flag.known))
    text = SegmentList.read(tmp_path / "vetoes/low.txt", format="segwizard")
    np.testing.assert_allclose(np.array(text, float), flag.active, rtol=0, atol=1e-6)


def test_padded_vetoes_merge_and_count_only_live_time(run, tmp_path):
    bare, padded, endless = (export(run, tmp_path / str(pad), "high", pad=pad).iloc[0] for pad in (0, 0.5, 500))
    assert padded.dead_time - bare.dead_time == pytest.approx(len(HIGH), abs=1e-5)
    assert endless.dead_share == 1
    assert len(DataQualityFlag.read(tmp_path / "500/vetoes/high.json").coalesce().active) == 1


@pytest.mark.parametrize("names", [('<b>&"x', "../a"), ("a b", "a_b"), ("=1+1", "嘀")])
def test_any_name_is_exported_and_read_back(run, tmp_path, names):
    named = label(run, dict(zip(("low", "high"), names, strict=True)))
    summary = export(named, tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    for name, stem, count in zip(names, summary.file, (len(LOW), len(HIGH)), strict=True):
        series = TimeSeries.read(tmp_path / f"out/prototypes/{stem}.h5")
        expected = named.prototype(name)
        assert (series.name, series.span, series.sample_rate) == (name, expected.span, expected.sample_rate)
        np.testing.assert_array_equal(series.value, expected.value)
        assert len(read_as_hveto(tmp_path / f"out/triggers/{stem}.lcf", T0, T0 + 50)) == count
        assert DataQualityFlag.read(tmp_path / f"out/vetoes/{stem}.json").description.endswith(name)
        assert DataQualityDict.read(tmp_path / "out/segments.xml")[f"L1:GLITCHCLUST-{stem}:1"].active


@given(st.sets(st.text("aA_-+./é", min_size=1, max_size=3)))
@example({"a_b", "a b", "a/b", "A_B"})
def test_stems_are_safe_and_distinct(names):
    stems = file_stems(names).values()
    assert len({stem.lower() for stem in stems}) == len(names)
    assert all(stem.isascii() and stem.replace("_", "x").replace("+", "x").isalnum() for stem in stems)


def test_placeholder_times_are_not_exported(run, tmp_path):
    export(changed(run, has_times=False, live=np.zeros((0, 2))), tmp_path)
    assert {path.parent.name for path in tmp_path.glob("*/*")} == {"prototypes"}


def test_a_run_without_live_time_has_no_dead_share(run, tmp_path):
    row = export(changed(run, live=np.zeros((0, 2)), detector=""), tmp_path, "low").iloc[0]
    assert np.isnan(row.dead_share)
    assert row.dead_time == pytest.approx(abs(DataQualityFlag.read(tmp_path / "vetoes/low.json").active))


def test_the_command_replaces_only_when_asked_and_leaves_nothing_stale(run_dir, tmp_path):
    assert "high" in command("export", run_dir, "--out", tmp_path).stdout
    assert "exists already" in refusal("export", run_dir, "--out", tmp_path)
    assert "no family 'lo'" in refusal("export", run_dir, "--out", tmp_path, "--family", "lo", "--overwrite")
    command("export", run_dir, "--out", tmp_path, "--family", "low", "--overwrite")
    assert not list(tmp_path.rglob("*high*"))
    assert pd.read_csv(tmp_path / "families.csv").glitches.tolist() == [len(LOW)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *(({"pad": pad}, "pad") for pad in (-1, np.nan, np.inf)),
        ({"gate_snr": np.nan}, "gated"),
        ({"out": None}, "folder to write"),
    ],
)
def test_a_senseless_option_is_refused(run, tmp_path, options, cause):
    with pytest.raises(GlitchclustError, match=cause):
        export(run, **{"out": tmp_path} | options)


def test_a_veto_covers_the_whole_train(run, tmp_path):
    values = run.glitches.values.copy()
    row = run.members("low")[0]
    train = run.glitches["gps_time"][row] + np.array([-3, 4])
    values[row, [MEASURES.index("train_start"), MEASURES.index("train_end")]] = train
    export(changed(run, glitches=replace(run.glitches, values=values)), tmp_path, "low")
    np.testing.assert_allclose(np.loadtxt(tmp_path / "vetoes/low.txt")[0], train, rtol=0, atol=1e-5)


def test_the_segment_tables_and_their_definer_hold_every_flag(run, tmp_path):
    export(run, tmp_path)
    flags = DataQualityDict.read(tmp_path / "segments.xml")
    definer = DataQualityDict.from_veto_definer_file(tmp_path / "veto_definer.xml", ifo="L1")
    assert set(flags) == set(definer) == {"L1:GLITCHCLUST-low:1", "L1:GLITCHCLUST-high:1"}
    for family in "low", "high":
        exact = DataQualityFlag.read(tmp_path / f"vetoes/{family}.json")
        np.testing.assert_allclose(np.array(flags[exact.name].active, float), exact.active, rtol=0, atol=1e-6)
        np.testing.assert_allclose(np.array(flags[exact.name].known, float), exact.known, rtol=0, atol=1e-6)
        assert exact.known.extent() in definer[exact.name].known and definer[exact.name].category == 4
        assert all("strain alone" in one.description for one in (exact, definer[exact.name]))


def test_segwizards_own_reader_takes_both_text_files(run, tmp_path):
    export(run, tmp_path)
    with (tmp_path / "vetoes/whole_seconds/low.txt").open() as file:
        assert (np.array(fromsegwizard(file)) - T0).tolist() == [[10, 11], [30, 31], [47, 49], [70, 71]]
    with (tmp_path / "vetoes/low.txt").open() as file:
        assert len(fromsegwizard(file, coltype=float)) == len(LOW)


def test_a_flag_states_its_source_efficiency_and_dead_time(run, tmp_path):
    row = export(run, tmp_path, "low").iloc[0]
    metadata = json.loads((tmp_path / "vetoes/low.json").read_text())["metadata"]
    assert (metadata["source"], metadata["efficiency"], row.efficiency) == ("strain", 1, 1)
    assert metadata["dead_time"] == pytest.approx(np.diff(np.loadtxt(tmp_path / "vetoes/low.txt")).sum(), abs=1e-5)


def test_only_loud_glitches_are_gated_and_whole(run, tmp_path):
    export(run, tmp_path / "some", gate_snr=80)
    time, half_width, taper = np.loadtxt(tmp_path / "some/gates.txt").T
    np.testing.assert_allclose(time - T0, [30.7, 48.001], atol=0.03)
    assert (half_width > 3 / 60).all() and (half_width < 0.2).all() and (taper > 0).all()
    export(run, tmp_path / "none", gate_snr=1000)
    assert not (tmp_path / "none/gates.txt").exists()


@pytest.mark.parametrize(("family", "members"), [("low", LOW), ("high", HIGH)])
def test_a_prototype_in_strain_whitens_to_a_typical_member(run, samples, tmp_path, family, members):
    export(run, tmp_path)
    strain = TimeSeries.read(tmp_path / f"prototypes/{family}-strain.h5")
    asd = TimeSeries(samples, sample_rate=RATE).asd(2, method="median").value
    whitened = np.fft.irfft(np.fft.rfft(strain.value) / asd / np.sqrt(RATE / 2))
    assert np.linalg.norm(whitened) == pytest.approx(np.median(np.array(members)[:, 1]), rel=0.15)
    assert whitened @ run.prototype(family).value > 0.98 * np.linalg.norm(whitened)
    assert np.sum(strain.crop(-0.2, 0.2).value ** 2) > 0.95 * np.sum(strain.value**2)
