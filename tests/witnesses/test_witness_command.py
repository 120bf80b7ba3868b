import json
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from auxiliary_days import glitches, steady, triggers, write_omicron, write_series, write_table
from browsers import browser  # noqa: F401
from click.testing import CliRunner
from edited_runs import changed
from simulated_runs import cluster, simulated

import glitchclust
from glitchclust.base import intervals
from glitchclust.cli import main
from glitchclust.runs.assembly import assemble

HOSTILE = "=L1:<script>alert(1)</script>/../x"


def invoke(*words, code=0):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def pairs(folder):
    table = pd.read_csv(folder / "witnesses.csv").query("p_value < 1e-5")
    return set(zip(table.family, table.channel, table.verdict, strict=True))


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    """A run whose families are dealt in turn, so that nothing depends on the clustering. L1:A-B sees the family a."""
    folder = tmp_path_factory.mktemp("witness")
    rng = np.random.default_rng(0)
    with h5py.File(folder / "snippets.h5", "w") as file:
        file.create_dataset("waveforms", data=simulated("demo", 60)[0]).attrs["sample_rate"] = 4096
        file["gps_time"] = steady(rng, 60)
    run = cluster(folder / "snippets.h5", snippet_rate=None)
    partition = run.clustering
    partition = replace(partition, cluster=np.resize(np.array(["a", "b", "c"], object), len(run.cluster)))
    run = assemble(run.observation, partition, run.space.embed(run.glitches))
    glitchclust.save(run, folder / "run")
    times = run.assignments.gps_time.to_numpy()
    paths = [
        write_omicron(folder / "aux", triggers(rng, name, times[run.cluster == family], lag=0.5))
        for name, family in {"L1:A-B": "a", "L1:C-D": "b", "L1:E-F": "c"}.items()
    ]
    (folder / "unsafe.txt").write_text("L1:E-F\n")
    assert "L1:A-B" in invoke("witness", folder / "run", "--aux", *paths, "--unsafe", folder / "unsafe.txt")
    shutil.rmtree(folder / "aux")
    return folder / "run"


@pytest.fixture
def folder(searched, tmp_path):
    return shutil.copytree(searched, tmp_path / "run")


def test_the_run_gains_the_table_and_the_section(folder):
    assert pairs(folder) == {("a", "L1:A-B", "witness"), ("b", "L1:C-D", "witness"), ("c", "L1:E-F", "echo")}
    assert "a: L1:A-B" in (folder / "report.html").read_text()


def test_a_search_of_trends_keeps_the_witnesses(folder, tmp_path):
    ground = write_series(tmp_path / "slow.h5", {"L1:GROUND": (1 / 60, np.random.default_rng(0).random(400))})
    before = pairs(folder)
    invoke("witness", folder, "--trends", ground)
    assert pairs(folder) == before and len(pd.read_csv(folder / "witness_trends.csv")) == 3


def test_a_rename_carries_the_witnesses_and_a_merge_keeps_and_marks_them(folder):
    invoke("label", folder, "a=blip", "b=both", "c=both")
    table = pd.read_csv(folder / "witnesses.csv").query("p_value < 1e-5")
    assert set(zip(table.family, table.channel, table.changed, strict=True)) == {
        ("blip", "L1:A-B", 0),
        ("both", "L1:C-D", 20),
        ("both", "L1:E-F", 20),
    }
    page = (folder / "report.html").read_text()
    assert "blip: L1:A-B" in page and "both: L1:C-D" in page and "since the search for witnesses: both." in page


def test_a_witness_goes_with_the_members_that_it_sees_and_comes_back_with_them(one_family):
    table, found = one_family
    before = table.label.to_numpy(object)
    after = np.where(np.arange(len(table)) % 3 == 0, "seen", before).astype(object)
    (row,) = found.carried(before, after).table.itertuples()
    assert (row.family, row.changed) == ("seen", 60)
    assert sorted(found.carried(before, after).changed) == ["blip", "seen"]
    restored = found.carried(before, after).carried(after, before)
    assert not restored.changed and restored.table.equals(found.table)
    assert found.carried(before, np.full(len(table), "unknown", object)).table.empty


@pytest.fixture
def one_family():
    rng = np.random.default_rng(5)
    table = glitches(rng, blip=90)
    return table, glitchclust.witness(table, triggers(rng, "L1:A", table.gps_time[::3]))


@pytest.mark.parametrize("with_trends", [True, False])
def test_an_earlier_witness_that_is_now_unsafe_loses_its_veto(folder, tmp_path, with_trends):
    ground = write_series(tmp_path / "slow.h5", {"L1:GROUND": (1 / 60, np.random.default_rng(0).random(400))})
    (tmp_path / "unsafe.txt").write_text("L1:A-[A-C]\n")
    invoke("export", folder, "--out", folder / "earlier")
    invoke("witness", folder, "--unsafe", tmp_path / "unsafe.txt", *["--trends", ground] * with_trends)
    assert ("a", "L1:A-B", "echo") in pairs(folder) and ("b", "L1:C-D", "witness") in pairs(folder)
    assert "L1:A-B" in (folder / "earlier/OUTDATED.txt").read_text()
    invoke("export", folder, "--out", tmp_path / "out")
    assert "L1:A-B" not in set(pd.read_csv(tmp_path / "out/witness_vetoes.csv").channel)


def test_a_run_remembers_its_unsafe_channels(folder):
    run = glitchclust.load(folder)
    aux = triggers(np.random.default_rng(7), "L1:E-F", run.times[run.cluster == "c"])
    assert list(glitchclust.witness(run, aux).table.verdict) == ["echo"]
    assert list(glitchclust.witness(run, aux, unsafe=[]).table.verdict) == ["witness"]


def test_a_notebook_shows_the_tables(searched):
    markup = glitchclust.load(searched).witnesses._repr_html_()
    assert "<td>L1:A-B</td>" in markup and "<td>listed as unsafe</td>" in markup


def test_a_run_written_over_the_folder_leaves_no_witnesses(folder):
    glitchclust.save(replace(glitchclust.load(folder), witnesses=None), folder, overwrite=True)
    assert not list(folder.glob("witness*")) and "L1:A-B" not in (folder / "report.html").read_text()


def test_export_writes_vetoes_that_hold_the_family_and_none_for_echoes(folder, tmp_path):
    invoke("export", folder, "--out", tmp_path / "out", "--family", "a", "--family", "c", "--pad", 0.1)
    index = pd.read_csv(tmp_path / "out/witness_vetoes.csv")
    assert "b" not in set(index.family) and "L1:E-F" not in set(index.channel)
    row = index.iloc[0]
    segments = np.loadtxt(tmp_path / f"out/witness_vetoes/{row.file}.txt")
    assert json.loads((tmp_path / f"out/witness_vetoes/{row.file}.json").read_text())["active"] == segments.tolist()
    table = pd.read_csv(folder / "assignments.csv")
    vetoed = pd.Series(intervals.contains(segments, table.gps_time)).groupby(table.cluster).mean()
    assert vetoed["a"] > 0.8 and vetoed["b"] < 0.2
    assert row.dead_time == pytest.approx(np.diff(segments).sum(), rel=1e-4)


def test_a_table_needs_a_folder_and_names_stay_text(tmp_path):
    rng = np.random.default_rng(1)
    table = glitches(rng, **{"<b>": 50, "other": 50})
    table.rename(columns={"label": "ml_label"}).to_csv(tmp_path / "spy.csv", index=False)
    aux = write_table(tmp_path, triggers(rng, HOSTILE, table.gps_time[table.label == "<b>"]))
    words = ("witness", tmp_path / "spy.csv", "--aux", aux)
    out = tmp_path / "out"
    assert "give --out" in invoke(*words, code=1)
    invoke(*words, "--out", out)
    assert pairs(out) == {("<b>", f"'{HOSTILE}", "witness")}
    page = (out / "report.html").read_text()
    assert "&lt;script&gt;" in page and "<script>" not in page
    assert list((out / "witness_vetoes").glob("*.txt"))
    assert "--overwrite" in invoke(*words, "--out", out, code=1)
    invoke(*words, "--out", out, "--overwrite")


def test_a_run_without_times_is_refused(searched, tmp_path):
    with pytest.raises(glitchclust.GlitchclustError, match="without times"):
        glitchclust.witness(changed(glitchclust.load(searched), has_times=False), tmp_path)


def test_the_grid_keeps_its_names_in_view_on_a_phone_and_explains_itself(browser, tmp_path):  # noqa: F811
    rng = np.random.default_rng(2)
    table = glitches(rng, **{f"family_{number}": 30 for number in range(8)})
    aux = {f"L1:ASC-X_TR_{name}_NSUM_OUT_DQ": rows.gps_time - 0.5 for name, rows in table.groupby("label")}
    glitchclust.witness(table, aux, unsafe=["*family_7*"], out=tmp_path / "out")
    page = browser.open(tmp_path / "out/report.html", 390)
    names = page.boxes("#witness-grid tbody th")
    assert page.each("#witnesses .scroll", "(x.scrollLeft = 300, x.scrollLeft)") == [300]
    assert page.boxes("#witness-grid tbody th") == names and max(box["right"] for box in names) < 390 * 0.6
    assert page.value("document.documentElement.scrollWidth") <= 390
    assert "Echo: listed as unsafe" in page.text("#witnesses") and "(before the glitch)" in page.text("#witnesses")
