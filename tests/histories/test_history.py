import re

import numpy as np
import pandas as pd
import pytest
from bursty_times import DAY, START
from daily_runs import STORED, at_random, day, days, evenly, model, written
from edited_runs import changed
from hypothesis import given, settings
from hypothesis import strategies as st
from injected_strain import command, refusal

import glitchclust
from glitchclust import GlitchclustError, history, label
from glitchclust.families.redrawing import redrawn
from glitchclust.runs.editing import rearranged

STEADY = {"F1": 96, "F2": 48}


def counts(result):
    """Each family's count in each run; None where it has no row."""
    table = result.rates.pivot(index="family", columns="run", values="count")[result.runs["run"]]
    return {name: [None if np.isnan(count) else count for count in row] for name, row in table.iterrows()}


def test_the_command_finds_an_onset_a_step_and_an_end(tmp_path):
    name = "=<b>x"
    first = label(day(0, None, STEADY | {"F3": 60}), {"F2": name})
    before = {"F1": 96, name: 48, "F3": 60}
    after = {"F1": 96, name: 384}
    turning = after | {"F3": evenly(15, 0, 0.25), "F4": evenly(30, 0.5, 1)}
    runs = [first, *days(before, before, turning, after | {"F4": 60}, after | {"F4": 60}, earlier=first, first=1)]
    folders = written(runs, tmp_path)
    out = tmp_path / "history"
    printed = command("history", *folders[::-1], "--out", out).stdout
    assert f"day3: {name} rose to 16 glitches an hour, against 2 in a typical earlier run (2019-04-0" in printed
    changes = pd.read_csv(out / "changes.csv")
    assert changes[["family", "kind", "run"]].to_numpy().tolist() == [
        [f"'{name}", "step", "day3"],
        ["F3", "end", "day3"],
        ["F4", "onset", "day3"],
    ]
    assert ((changes["gps_time"] - START) / DAY).tolist() == pytest.approx([3, 3.25, 3.5], abs=0.02)
    assert changes[["rate_before", "rate_after"]].to_numpy().ravel() == pytest.approx([2, 16, 2.5, 0, 0, 2.5], rel=0.02)
    rates = pd.read_csv(out / "history.csv").set_index(["family", "run"])
    assert rates.loc["F4", "count"].tolist() == [0, 0, 0, 30, 60, 60]
    row = rates.loc["F1", "day0"]
    assert row[["live_time", "rate", "rate_low", "rate_high"]].tolist() == pytest.approx(
        [DAY, 4, 3.24, 4.885], rel=1e-3
    )
    assert row["episodes"] == first.assignments.query("cluster == 'F1'")["episode"].nunique()
    own = first.assignments.query("cluster == 'F1'")[["peak_frequency", "duration", "snr"]].median()
    assert row[own.index].tolist() == pytest.approx(own.tolist(), rel=1e-5)
    page = (out / "history.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;x" in page and name not in page and "http" not in page and "nan" not in page
    assert "--overwrite" in refusal("history", *folders, "--out", out)
    command("history", *folders, out, "--out", out, "--overwrite")


def test_renames_swaps_and_merges_are_followed(tmp_path):
    monday = label(day(0, None, STEADY | {"F3": 24}), {"F1": "a", "F2": "b"})
    tuesday = label(day(1, monday, {"a": 96, "b": 48, "F3": 24}), {"a": "b", "b": "a", "F3": "a"})
    result = history(written([monday, tuesday, day(2, tuesday, {"b": 96, "a": 72})], tmp_path))
    assert counts(result) == {"b": [96] * 3, "a": [72] * 3}
    assert result.changes.empty
    assert [set(names.split(", ")) for names in result.families["formerly"]] == [{"F1", "a"}, {"F2", "F3", "b"}]
    assert result.rates["name_in_run"].tolist() == ["a", "b", "b", "b + F3", "a", "a"]


def test_a_merge_that_was_undone_is_undone_in_the_history(tmp_path):
    shapes = {"blip": [0] * 38 + [1] * 18}
    monday = label(day(0, None, {"F1": 38, "F2": 18}, {"F2": 1}), {"F1": "blip", "F2": "blip"})
    tuesday = day(1, monday, {"blip": 56}, shapes)
    names = np.array(["blip", "scattering"], object)
    second = tuesday.inherited.parts["id"][1]
    catalog = redrawn(tuesday.inherited, names[tuesday.inherited.part], tuesday.space)
    tuesday = rearranged(tuesday, names[(tuesday.lineage.part == second).astype(int)], catalog)
    wednesday = day(2, tuesday, {"blip": 38, "scattering": 18}, {"scattering": 1})
    result = history([monday, tuesday, wednesday])
    assert counts(result) == {"blip": [38] * 3, "scattering": [18] * 3}
    assert result.families["number"].is_unique
    assert set(pd.concat([result.news, tuesday.news, wednesday.news])["kind"]) <= {"periodic"}


def test_after_a_division_each_family_was_first_seen_at_a_glitch_of_its_own():
    monday, tuesday = days({"F1": 30}, {"F1": 30}, shapes={"F1": [1] * 10 + [0] * 20})
    names = np.array(["low"] * 10 + ["F1"] * 20, object)
    tuesday = rearranged(tuesday, names, redrawn(tuesday.inherited, names, tuesday.space))
    expected = {"low": monday.times[0], "F1": monday.times[10]}
    assert tuesday.past["first_seen"].to_dict() == expected
    assert history([monday, tuesday]).families.set_index("family")["first_seen"].to_dict() == expected


@pytest.fixture(scope="module")
def eventful():
    """A quiet day 3, a new family from day 4, a storm on day 5, and a loss from day 7."""
    runs = [None]
    for number in range(10):
        usual = {"F1": 90, "F2": 60, "F3": 50 * (number < 7), "F4": 40}
        members = at_random(number, **{name: count // (10 if number == 3 else 1) for name, count in usual.items()})
        members |= at_random(20 + number, F5=9) if number >= 4 else {}
        members["F2"] = np.r_[members["F2"], at_random(40, F2=200 * (number == 5))["F2"] / 50 + DAY / 2]
        runs.append(day(number, runs[-1], members))
    return runs[1:]


@pytest.mark.parametrize("chosen", [slice(0, 10), slice(0, 8), slice(4, 10), slice(7, 8)], ids=str)
def test_the_history_tells_what_each_run_told(eventful, chosen):
    told = pd.concat([run.news for run in eventful[chosen]], ignore_index=True)
    assert len(told)
    pd.testing.assert_frame_equal(history(eventful[chosen]).news[told.columns], told)


_COUNTS = st.sampled_from([0, 1, 5, 30, 300])
_DAYS = st.tuples(st.sampled_from([0.01, 3, 24]), st.sampled_from([1, 0.5, 0.01]), *[_COUNTS] * 4)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=12)
@given(st.lists(_DAYS, min_size=1, max_size=6))
def test_any_series_has_the_same_news_both_ways(plans):
    runs = [None]
    for number, (hours, crowding, *sizes) in enumerate(plans):
        members = at_random(number, **{f"F{at}": size for at, size in enumerate(sizes, 1) if size})
        members = {name: times * hours / 25 * (crowding if name == "F1" else 1) for name, times in members.items()}
        runs.append(day(number, runs[-1], members, hours=hours))
    result = history(runs[1:])
    assert result.news["sentence"].tolist() == [sentence for run in runs[1:] for sentence in run.news["sentence"]]
    assert not result.news["sentence"].str.contains(r"\b(?:nan|inf)\b").any()
    assert np.isfinite(result.levels["rate"].to_numpy(float)).all()


def test_an_exception_ends_and_a_storm_is_no_level(eventful):
    result = history(eventful)
    assert result.changes[["family", "kind", "run"]].to_numpy().tolist() == [
        ["", "step", "run 4"],
        ["F5", "onset", "run 5"],
        ["F3", "end", "run 8"],
    ]
    assert result.changes["until"].tolist() == pytest.approx([START + 4 * DAY, np.nan, np.nan], abs=1, nan_ok=True)
    assert (24 * result.levels.query("family == 'F2'")["rate"]).tolist() == pytest.approx([60, 6, 60], rel=0.03)
    assert "F3 did not appear" in result._repr_html_() and "<td>260</td>" in result._repr_html_()


def test_the_page_marks_storms_and_links_to_the_reports_that_exist(eventful, tmp_path):
    (tmp_path / "my runs").mkdir()
    folders = written(eventful[4:7], tmp_path / "my runs", 4)
    (folders[1] / "report.html").touch()
    history(folders, tmp_path / "out")
    page = (tmp_path / "out/history.html").read_text(encoding="utf-8")
    assert set(re.findall(r'href="([^#][^"]*report.html)"', page)) == {"../my%20runs/day5/report.html"}
    assert re.findall(r'aria-label="(\w+): rate, with storms marked', page) == ["F2"]
    assert page.count("median Peak frequency") == 5


def test_one_run_is_enough():
    result = history(day(0, None, at_random(0, F1=90) | {"F2": at_random(1, F2=60)["F2"] * 0.6 + 0.4 * DAY}))
    assert result.changes[["family", "kind"]].to_numpy().tolist() == [["F2", "onset"]]
    assert (result.changes["gps_time"][0] - START) / DAY == pytest.approx(0.4, abs=0.03)


def test_an_earlier_run_may_be_relabelled_afterwards(tmp_path):
    monday, tuesday = days(*[STEADY | {"F3": 24, "F4": 30}] * 2)
    monday = label(monday, {"F1": "blip", "F2": "low", "F3": "low"}, drop="F4")
    assert counts(history(written([monday, tuesday], tmp_path))) == {
        "blip": [96, 96],
        "low": [72, 72],
        "F4": [None, 30],
    }


def test_neither_a_cut_nor_a_drop_is_a_change(tmp_path):
    *earlier, cut = days(STEADY, STEADY, STEADY)
    cluster = cut.cluster.copy()
    cluster[np.delete(cut.members("F1"), np.s_[::4])] = "F3"
    cut = label(rearranged(cut, cluster, cut.inherited), drop="F2")
    result = history(written([*earlier, cut, day(3, cut, {"F1": 24, "F3": 72})], tmp_path))
    assert counts(result) == {"F1": [96, 96, 24, 24], "F2": [48, 48, None, None], "F3": [None, None, 72, 72]}
    assert result.changes.empty


def test_branches_share_only_the_names_that_people_gave(tmp_path):
    root = day(0, None, {"F1": 9})
    branches = [label(day(number, root, {"F1": 9, "F2": 5, "F3": 4}), {"F3": "helix"}) for number in (1, 2)]
    folders = written([root, *branches], tmp_path)
    expected = {"F1": [9, 9, 9], "helix": [0, 4, 4], "F2": [0, None, 5], "F2 (day1)": [0, 5, None]}
    assert counts(history(folders)) == expected
    assert counts(history(folders[1:]))["F1"] == [9, 9]


def test_a_run_of_classify_could_not_count_a_later_family(tmp_path):
    monday, tuesday, wednesday = days(STEADY, STEADY, STEADY | {"F3": 9})
    folders = written([monday, changed(tuesday, sampling=None), wednesday], tmp_path)
    assert counts(history(folders))["F3"] == [0, None, 9]


def test_runs_may_be_missing_empty_overlapping_or_without_times(tmp_path):
    runs = days({}, STEADY, STEADY, STEADY)
    runs.append(day(3.5, runs[-1], STEADY))
    folders = written(runs, tmp_path)
    assert history(folders[0], tmp_path / "empty").rates.empty
    assert counts(history(folders[::2]))["F1"] == [0, 96, 96]
    assert history(folders[1:]).levels["rate"].tolist() == pytest.approx([4, 2])
    untimed = written([changed(run, has_times=False, live=np.zeros((0, 2))) for run in runs[1:2]], tmp_path)
    result = history(untimed, tmp_path / "untimed")
    assert result.rates["count"].tolist() == [96, 48] and result.rates["rate"].isna().all()


def test_snippets_are_timed_by_their_glitches_less_the_silences(tmp_path):
    run = day(0, None, {"F1": np.r_[evenly(100, 0, 0.25), evenly(100, 0.75, 1)]})
    result = history(written([changed(run, live=np.zeros((0, 2)))], tmp_path))
    assert result.changes.empty
    assert result.runs["live_time"][0] == pytest.approx(DAY / 2, rel=0.02)


def test_a_run_of_format_1_heads_a_series(tmp_path):
    later = label(day(0, model(), {"blip": 7, "F3": 2}), {"blip": "pulse"})
    found = counts(history([*written([later], tmp_path), STORED / "format-1"]))
    assert found["pulse"] == [len(model().members("blip")), 7]


def test_runs_that_do_not_belong_together_are_refused(tmp_path):
    first, second = days(STEADY, STEADY)
    others = (
        day(2, None, STEADY),
        glitchclust.label(second, {"F1": "x"}),
        changed(day(2, second, STEADY), detector="L1"),
    )
    ours, *theirs = written([changed(second, detector="H1"), *others], tmp_path)
    for folder, cause in zip([*theirs, tmp_path], ["unrelated", "one run", "detectors", "not a run"], strict=True):
        with pytest.raises(GlitchclustError, match=cause):
            history([ours, folder], tmp_path / "out")
    with pytest.raises(GlitchclustError, match="not of DataFrame"):
        history([second.clusters], tmp_path / "out")
    assert not (tmp_path / "out").exists()
