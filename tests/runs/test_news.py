import re

import h5py
import numpy as np
import pandas as pd
import pytest
from bursty_times import DAY
from daily_runs import at_random, day, days, written
from edited_runs import changed

import glitchclust
from glitchclust.base.gpstime import to_utc
from glitchclust.families.recent import RUNS
from glitchclust.runs.editing import label, rearranged
from glitchclust.signal.spectra import FREQUENCIES

USUAL = {"F1": 96, "F2": 48, "F3": 72}


def series(*changes, earlier=None, first=0):
    """A day for each set of counts that differ from the usual, and of options for `day`."""
    runs = []
    for number, change in enumerate(changes, first):
        options = {name: value for name, value in change.items() if name in ("pitch", "noise")}
        counts = {name: value for name, value in (USUAL | change).items() if name not in options}
        runs.append(earlier := day(number, earlier, at_random(number, **counts), **options))
    return runs


def items(run):
    return list(run.news[["family", "kind"]].itertuples(index=False, name=None))


def told(runs):
    return [(number, *item) for number, run in enumerate(runs) for item in items(run)]


@pytest.fixture(scope="module")
def third():
    return series({}, {}, {})[-1]


def after(third, *changes):
    return series(*changes, earlier=third, first=3)


def test_a_rise_and_a_loss_are_told_once_and_under_the_new_name(third):
    today, tomorrow = after(third, *[{"F2": 288, "F3": 0}] * 2)
    assert label(today, {"F2": "scattering"}).news["sentence"].tolist() == [
        "F3 did not appear, against 3 glitches an hour in a typical earlier run (2019-04-02).",
        "scattering rose to 12 glitches an hour, against 2 in a typical earlier run (2019-04-02, as F2).",
    ]
    assert today.news[["now", "before"]].to_numpy().tolist() == [[0, 3], [12, 2]]
    assert items(tomorrow) == []


def test_days_are_known_to_differ_before_they_have():
    assert told(series({"F1": 1000}, {"F1": 1900, "F2": 25})) == []


def test_a_smaller_change_is_told_once_it_has_lasted(third):
    runs = after(third, {}, {}, {}, *[{"F1": 220}] * 5)
    ((number, *item),) = told(runs)
    assert item == ["F1", "rise"] and number > 3
    assert "This began on" in runs[number].news["sentence"][0]


def test_a_quiet_day_is_one_item_and_the_next_day_none(third):
    quiet = {"F1": 10, "F2": 4, "F3": 8}
    assert told(after(third, quiet, {}, {})) == [(0, "", "fall")]
    assert told(after(third, quiet, quiet, quiet, {})) == [(0, "", "fall"), (3, "", "rise")]
    assert told(after(third, quiet | {"F3": 0}, {"F3": 0})) == [(0, "", "fall"), (1, "F3", "absent")]


def test_a_family_that_goes_against_the_detector_is_told_too():
    usual = {"F4": 50, "F5": 60}
    busy = {name: 6 * count for name, count in (USUAL | usual).items()}
    assert items(series(usual, usual, usual, busy | {"F2": 0})[-1]) == [("", "rise"), ("F2", "absent")]


def test_rates_are_by_live_time():
    first = day(0, None, {"F1": 480})
    assert "rise" not in day(1, first, {"F1": 120}, hours=6).news["kind"].tolist()
    assert day(1, first, {"F1": 240}, hours=1).news.query("kind == 'rise'")["now"].tolist() == [240]


def test_a_storm_is_timed_and_leaves_the_baseline_alone(third):
    members = at_random(3, **USUAL)
    members["F2"] = np.r_[
        members["F2"][np.abs(members["F2"] / DAY - 0.5) > 0.05], at_random(9, F2=240)["F2"] / 96 + DAY / 2
    ]
    stormy = day(3, third, members)
    assert items(stormy) == [("F2", "storm")]
    assert f"240 of its {len(members['F2'])} glitches came from 2019-04-05 03:00:" in stormy.news["sentence"][0]
    assert told(series({}, {"F2": 288}, earlier=stormy, first=4)) == [(1, "F2", "rise")]


def test_storms_that_come_every_day_cease_to_be_news():
    runs = days(*({"F1": np.r_[at_random(n, F1=40)["F1"], at_random(9 + n, F1=90)["F1"] / 30]} for n in range(4)))
    assert told(runs) == [(0, "F1", "storm")]


def test_an_early_storm_does_not_hide_the_next_change():
    members = at_random(1, **USUAL)
    members["F2"] = np.r_[members["F2"], at_random(9, F2=400)["F2"] / 96]
    stormy = day(1, series({})[0], members)
    assert told([stormy, *series({"F2": 0}, earlier=stormy, first=2)]) == [(0, "F2", "storm"), (1, "F2", "absent")]


def test_a_drift_is_told_before_it_is_large():
    runs = series(*({"pitch": {"F2": 1.04**number}} for number in range(12)))
    drifts = told(runs)
    assert {item[1:] for item in drifts} == {("F2", "drift")} and len(drifts) <= 2
    assert "its median peak frequency rose" in runs[drifts[0][0]].news["sentence"][0]


def test_a_change_in_the_noise_is_one_item_with_the_shapes_that_it_moves():
    flat = {"noise": np.where((FREQUENCIES > 10) & (FREQUENCIES < 2000), 1e-23, np.inf)}
    lower = {"noise": flat["noise"] * np.where(FREQUENCIES < 200, 0.6, 1), "pitch": {"F1": 0.5, "F2": 0.5}}
    runs = series(flat, flat, flat, lower, lower)
    assert told(runs) == [(3, "", "drift")]
    assert runs[3].news["sentence"][0].startswith("The detector's noise fell between 9.9 and 200 Hz.")
    assert told(series(lower, flat, earlier=runs[2], first=3)) == [(0, "", "drift")]


def test_a_family_is_new_once_it_is_more_than_a_handful(third):
    runs = after(third, {"F4": 1, "F5": 3, "F6": 2}, {"F5": 1, "F6": 9}, {"F6": 12}, {"F6": 5})
    assert told(runs) == [(1, "F6", "new")]
    assert "in this run, after 2 in the runs before." in runs[1].news["sentence"][0]
    for looks_like, words in ("Tomte", "It looks like Tomte."), ("", "It looks like nothing known."):
        run = changed(runs[1], clusters=runs[1].clusters.assign(looks_like=looks_like))
        assert run.news["sentence"][0].endswith(words)


def test_a_few_strays_are_no_news():
    assert told(series({"F4": 40}, *[{"F4": 0}] * 14, {"F4": 5}, {"F4": 3}, {"F4": 2})) == [(1, "F4", "absent")]


def test_a_period_is_told_when_it_begins_or_changes():
    runs = days({"F1": 96}, {"F1": 97}, {"F1": 130})
    assert told(runs) == [(0, "F1", "periodic"), (2, "F1", "periodic")]
    assert runs[0].news["now"][0] == pytest.approx(900, rel=0.01)


def test_neither_a_merge_nor_a_cut_is_news(third):
    assert items(label(third, {"F2": "F1", "F3": "F1"})) == []
    cluster = third.cluster.copy()
    cluster[np.delete(third.members("F1"), np.s_[::12])] = "F4"
    cut = rearranged(third, cluster, third.inherited)
    assert told([cut, *after(cut, {"F1": 8, "F4": 88})]) == []


def test_a_merged_family_names_the_rows_that_add_up_to_its_baseline(third):
    (today,) = after(third, {"F2": 0, "F3": 0})
    (sentence,) = label(today, {"F2": "low", "F3": "low"}).news["sentence"]
    assert "against 5 glitches an hour" in sentence and "F2" in sentence and "F3" in sentence


def test_runs_without_times_have_only_new_families(third):
    (today,) = after(third, {"F1": 900, "F4": 30})
    untimed = changed(today, has_times=False, live=np.zeros((0, 2)))
    assert items(untimed) == [("F4", "new")]
    assert items(series({"F4": 30}, earlier=untimed, first=4)[0]) == []


def test_every_figure_is_in_the_tables_of_the_run_that_is_named(tmp_path):
    flat = {"noise": np.full(len(FREQUENCIES), 1e-23)}
    last = {"F1": 900, "F3": 0, "pitch": {"F2": 2}, "noise": flat["noise"] * np.where(FREQUENCIES > 4000, 3, 1)}
    runs = series(flat | {"F1": 70}, flat | {"F1": 120, "F3": 60}, flat, flat | {"F3": 81}, last)
    folders = {
        str(to_utc(run.live[0, 0]))[:10]: folder for run, folder in zip(runs, written(runs, tmp_path), strict=True)
    }

    def figure(folder, item):
        if not item.family:
            spectrum = pd.read_csv(folder / "spectrum.csv")
            hz = float(re.findall(r"At ([\d,.]+) Hz", item.sentence)[0].replace(",", ""))
            return spectrum["asd"][(spectrum["frequency"] - hz).abs().idxmin()]
        clusters = pd.read_csv(folder / "clusters.csv", index_col="name")
        return clusters["peak_frequency" if item.kind == "drift" else "rate"][item.family]

    news = pd.read_csv(tmp_path / "day4/news.csv", keep_default_na=False)
    assert news["kind"].tolist() == ["drift", "absent", "rise", "drift"]
    for item in news.itertuples():
        (date,) = re.findall(r"\((.{10})\)", item.sentence)
        assert (item.now, item.before) == (figure(tmp_path / "day4", item), figure(folders[date], item))
    assert (tmp_path / "day0/news.csv").read_text() == "family,kind,now,before,p_value,sentence\n"


def test_what_is_handed_on_is_bounded_and_survives_the_store(tmp_path):
    *_, last = days(*[{"F1": 40}] * (RUNS + 2))
    assert last.catalog().recent.figures.shape == (1, RUNS)
    loaded = glitchclust.load(*written([last], tmp_path))
    news = [day(RUNS + 2, earlier, {"F1": 160}).news for earlier in (last, loaded)]
    assert news[0]["kind"].tolist() == ["rise", "periodic"]
    pd.testing.assert_frame_equal(*news)


def test_the_counts_that_format_2_handed_on_are_a_baseline(third, tmp_path):
    """It kept each part's counts in 24 bins, and no medians."""
    (folder,) = written([third], tmp_path)
    recent = third.inherited.recent
    with h5py.File(folder / "results.h5", "r+") as file:
        file.attrs["format_version"] = 2
        del file["recurrences"], file["inherited/recent"]
        for name in "spans", "seconds":
            file[f"inherited/recent/{name}"] = getattr(recent, name)
        file["inherited/recent/parts"] = recent.parts[:, 0]
        file["inherited/recent/counts"] = (recent.figures["count"][recent.parts[:, 2], :, None] / 24).repeat(24, 2)
    (today,) = after(glitchclust.load(folder), {"F3": 0, "pitch": {"F1": 3}})
    assert (
        today.news["sentence"][0]
        == "F3 did not appear, against 3 glitches an hour in a typical earlier run (2019-04-02)."
    )
    assert today.news["sentence"][1].endswith("in an earlier run (2019-04-03).")
