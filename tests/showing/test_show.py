import shutil
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pandas as pd
import PIL.Image
import pytest
from edited_runs import changed
from exported_runs import GLITCHES, HIGH, LOW, SECONDS, two_family_run
from injected_strain import RATE, command, refusal, strain, write_strain, write_triggers
from shared_files import shared
from strain_files import T0

import glitchclust
from glitchclust import GlitchclustError
from glitchclust.base.gpstime import to_utc
from glitchclust.report.glitch_charts import DURATIONS, fit_charts, scans
from glitchclust.showing.accidents import chance_near
from glitchclust.showing.recording import from_snippet, from_strain, own_strain

FORMAT_1 = Path(__file__).parents[1] / "stored" / "format-1"
FILES = {
    "glitch.png",
    "glitch.json",
    "glitch.txt",
    "similar.png",
    "similar.csv",
    "nearby.csv",
    ".glitchclust-files.json",
}


def other_strain(folder, glitches, **options):
    write_strain(folder, strain(SECONDS, glitches), **options)
    return folder


def test_the_command_tells_the_family_and_writes_its_folder(run_dir, tmp_path):
    shutil.copytree(run_dir, folder := tmp_path / "run")
    for _ in range(2):  # its own default folder is no obstacle
        output = command("show", folder, "--time", to_utc(T0 + 60.6), "--similar", 2).stdout
    out = folder / "shown" / f"{T0 + 60.6:.3f}"
    assert "Family: high, with probability 0.950" in output and "alone: " in output and " low " in output
    assert {path.name for path in out.iterdir()} == FILES
    assert list(pd.read_csv(out / "similar.csv")["cluster"]) == ["high", "high"]
    assert PIL.Image.open(out / "glitch.png").width > 1000
    assert "--overwrite" in refusal("show", folder, "--time", T0 + 60.6, "--out", out)


def test_the_scans_show_the_glitch_at_its_time_and_pitch_and_the_fit_leaves_noise(run):
    glitch = run.glitches.take(np.array([GLITCHES.index(HIGH[0])]))
    centre = glitch["window_time"][0]
    time = glitch["gps_time"][0]
    recording = from_strain(own_strain(run, centre), centre, run.config.signal)
    charts = scans(recording, time, "Data")
    assert [chart.x.high - chart.x.low for chart in charts] == list(DURATIONS) == [0.5, 1, 2, 4]
    for chart in charts:
        values = chart.marks[0].values
        row, column = np.mean(np.nonzero(values == 1), axis=1) + 0.5
        assert column / values.shape[1] == pytest.approx(0.5, abs=0.01)
        assert row / values.shape[0] == pytest.approx(chart.y.fraction(300), abs=0.06)
    both, residual, left = fit_charts(glitch, recording)
    np.testing.assert_allclose(both.marks[0].y - both.marks[1].y, residual.marks[0].y, atol=1e-4)
    assert np.abs(both.marks[0].y).max() > 8 and residual.marks[0].y.std() < 1.1
    assert left.marks[0].values.max() < 0.7


def test_strain_that_is_gone_moved_or_changed_is_told(run, tmp_path):
    lost = changed(run, config=replace(run.config, strain=(tmp_path / "nowhere",)))
    shown = glitchclust.show(lost, T0 + 20.1, similar=0)
    assert not shown.recorded and "stored fit" in str(shown) and "--strain" in str(shown) and shown.cluster == "high"
    moved = glitchclust.show(lost, T0 + 20.1, strain=run.config.strain, similar=0)
    assert moved.recorded and moved.notes == [] and list(moved.pictures) == ["glitch.png"]
    other = glitchclust.show(run, T0 + 20.1, strain=other_strain(tmp_path / "clean", []), similar=0)
    assert "not the data that the run measured" in str(other)


def test_a_time_in_no_run_is_measured_and_its_neighbours_are_listed(run, tmp_path):
    folder = other_strain(tmp_path / "more", [*GLITCHES, (57.0, 40, 300), (54.0, 30, 60)])
    shown = glitchclust.show(run, T0 + 57.2, strain=folder)
    assert shown.row is None and shown.gps_time == pytest.approx(T0 + 57, abs=0.003)
    assert shown.snr == pytest.approx(40, rel=0.2) and shown.nearest_family == "high"
    assert list(shown.similar["cluster"][:3]) == ["high"] * 3 and len(shown.similar) == len(GLITCHES)
    np.testing.assert_allclose(shown.nearby["offset"], [-3.2, 3.4], atol=0.01)
    assert list(shown.nearby["run"]) == ["", "1"] and list(shown.nearby["cluster"]) == ["low", "high"]
    live = np.diff(run.live).sum()
    assert shown.chance == pytest.approx(len(HIGH) / live)
    assert shown.nearby["chance"][1] == pytest.approx(len(HIGH) * 6.8 / live, rel=0.01)
    assert "does not tell whether anything is astrophysical" in str(shown)


@pytest.mark.parametrize("gap", [0.35, 0.8, 1.0])
def test_a_transient_beside_a_louder_glitch_is_not_taken_for_it(run, tmp_path, gap):
    shown = glitchclust.show(run, T0 + 30.7 + gap, strain=other_strain(tmp_path, [*GLITCHES, (30.7 + gap, 20, 300)]))
    assert shown.row is None and shown.peak_frequency == pytest.approx(300, rel=0.2)
    np.testing.assert_allclose(shown.nearby["offset"], [-gap], atol=0.01)


def test_a_rough_time_means_the_glitch_and_an_empty_one_means_nothing(run):
    shown = glitchclust.show(run, T0 + 31, similar=0)
    assert shown.row == GLITCHES.index(LOW[1]) and "0.30 s before" in str(shown) and not len(shown.nearby)
    empty = glitchclust.show(run, T0 + 31.7, similar=0)
    assert empty.row is None and empty.cluster == "noise" and "No short transient" in str(empty)
    assert list(empty.nearby["cluster"]) == ["low"]


def test_strain_of_another_detector_is_not_matched_with_the_run(run):
    shown = glitchclust.show(changed(run, detector="V1"), T0 + 20.1, strain=run.config.strain, similar=1)
    assert shown.row is None and np.isnan(shown.chance) and "those of V1" in str(shown)
    assert list(shown.nearby["detector"]) == ["V1"]


def test_the_detector_picks_among_glitches_of_one_time(run):
    shown = glitchclust.show([run, changed(run, detector="V1")], T0 + 20.1, detector="v1", similar=0)
    assert (shown.run, shown.detector) == ("2", "V1") and list(shown.nearby["run"]) == ["1"]
    with pytest.raises(GlitchclustError, match="no run is of K1"):
        glitchclust.show(run, T0 + 20.1, detector="K1")


def test_the_chance_of_an_accident_is_that_of_blind_times_and_follows_a_storm(run):
    blind = np.random.default_rng(0).uniform(run.live.min(), run.live.max(), 50_000)
    blind = blind[np.searchsorted(run.live.ravel(), blind) % 2 == 1]
    share = np.mean(np.abs(blind[:, None] - run.times[run.cluster == "low"]).min(axis=1) < 10)
    assert chance_near([run, run], "low", T0, 10) == pytest.approx(share, abs=0.01)
    long = changed(run, live=np.array([[T0, T0 + 36_000.0]]))
    assert chance_near([long], "low", T0 + 1800, 1) == pytest.approx(8 / 3600)
    assert chance_near([long], "low", T0 + 20_000, 1) == pytest.approx(8 / 36_000)


@pytest.mark.parametrize("seconds", [1, 4, 10])
def test_a_snippet_is_shown_while_its_file_lasts(samples, tmp_path, seconds):
    firsts = [round((time - seconds / 2) * RATE) for time, *_ in GLITCHES]
    np.save(path := tmp_path / "snippets.npy", [samples[first : first + seconds * RATE] for first in firsts])
    run = two_family_run(snippets=path, snippet_rate=RATE)
    time = run.glitches["gps_time"][1]
    shown = glitchclust.show(run, time, similar=0)
    series = from_snippet(run, 1).series
    assert shown.recorded and shown.notes == [] and "UTC" not in str(shown)
    assert series.start + np.abs(series.samples).argmax() / RATE == pytest.approx(time, abs=0.003)
    assert np.count_nonzero(series.samples) / RATE == pytest.approx(min(seconds, 8), abs=0.01)
    path.unlink()
    assert not glitchclust.show(run, time, similar=0).recorded


def test_a_run_of_format_1_is_shown_from_its_fit():
    shown = glitchclust.show(FORMAT_1, glitchclust.load(FORMAT_1).glitches["gps_time"][1], similar=3)
    assert not shown.recorded and list(shown.similar["cluster"]) == [shown.cluster] * 3
    assert PIL.Image.open(BytesIO(shown.pictures["similar.png"])).getextrema()[0] != (255, 255)


def test_a_run_without_glitches_still_measures_a_time(run, tmp_path):
    empty = glitchclust.run(strain=other_strain(tmp_path, []), signal={"sample_rate": RATE}, workers=1)
    shown = glitchclust.show(empty, T0 + 20.1, strain=run.config.strain)
    assert shown.cluster == "unknown" and shown.nearest_family is None and not len(shown.similar)


def test_classify_names_the_nearest_family_of_an_unknown(run, tmp_path):
    folder = other_strain(tmp_path / "odd", [(20, 40, 300), (50, 60, 800)])
    options = {"signal": {"sample_rate": RATE}, "workers": 1}
    result = glitchclust.classify(strain=folder, triggers=write_triggers(tmp_path, [20, 50]), catalog=run, **options)
    assert list(result.cluster) == ["high", "unknown"]
    assert glitchclust.show(result, T0 + 50, similar=0).nearest_family == "high"
    assert list(result.assignments["nearest_family"]) == ["", "high"]


def test_bad_input_is_refused_in_one_line_and_nothing_is_written(run, run_dir, tmp_path):
    def reason(*words):
        return refusal("show", run_dir, "--out", tmp_path / "out", *words)

    assert "neither GPS" in reason("--time", "noon")
    assert "nearest is at" in reason("--time", T0 + 5000) and "--strain" in reason("--time", T0 + 5000)
    assert "cannot be measured" in reason("--time", T0 + 0.5)
    assert "nowhere" in reason("--time", T0 + 20.1, "--strain", tmp_path / "nowhere")
    assert "--strain" in reason("--time", T0 + 20.1, "--channel", "H1:X")
    assert "not a run folder" in refusal("show", tmp_path, "--time", T0)
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(GlitchclustError, match="no runs"):
        glitchclust.show([], T0)


def test_real_mergers_are_measured_and_never_judged(run):
    first = glitchclust.show(run, 1126259462.4, strain=shared("data/strain/H-H1_LOSC_4_V2-1126259446-32.hdf5"))
    assert first.gps_time == pytest.approx(1126259462.423, abs=0.01) and first.snr == pytest.approx(19, abs=3)
    assert first.typicality == 0 and "if it is a glitch" in str(first)
    beside = glitchclust.show(run, 1187008882.4, strain=shared("data/strain/L-L1_GWOSC_4KHZ_R1-1187008867-32.hdf5"))
    assert beside.snr < 10 and "A long or faint signal" in str(beside)
    np.testing.assert_allclose(beside.nearby["gps_time"], [1187008881.382], atol=0.01, rtol=0)


def test_a_standard_class_is_told_if_the_run_names_one(run):
    names = ["", "Blip", *[""] * (len(GLITCHES) - 2)]
    named = changed(run, assignments=run.assignments.assign(looks_like=names, looks_like_probability=0.8))
    shown = glitchclust.show(named, T0 + 20.1, similar=0)
    assert "looks like Blip, with probability 0.800" in str(shown)
    assert shown.to_dict()["detectors"][0]["looks_like"] == "Blip"
    older = changed(run, assignments=run.assignments.filter(regex="^(?!looks_like)"))
    assert all("looks like" not in str(glitchclust.show(one, T0 + 10.3, similar=0)) for one in (named, older))
