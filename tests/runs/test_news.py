import numpy as np
from chained_runs import day, days, evenly
from edited_runs import changed

from glitchclust.runs.editing import label, rearranged
from glitchclust.runs.news import rate_news

STEADY = {"F1": 96, "F2": 48, "F3": 72}


def test_a_treble_and_a_stop_are_news_once_and_under_the_new_name():
    *_, today, tomorrow = days(STEADY, STEADY, STEADY, {"F1": 96, "F2": 144, "F4": 90}, {"F1": 96, "F2": 144, "F4": 90})
    assert dict(rate_news(label(today, {"F2": "scattering"}))) == {
        "scattering": "×3: 6 an hour, against 2 in the 3 runs before",
        "F3": "stopped: 0 an hour, against 3 in the 3 runs before",
    }
    assert rate_news(tomorrow) == []


def test_rates_are_by_live_time():
    assert rate_news(day(1, day(0, None, {"F1": 480}), {"F1": 120}, hours=6)) == []
    assert rate_news(day(1, day(0, None, {"F1": 480}), {"F1": 480}, hours=6))[0][1].startswith("×4")


def test_a_burst_is_no_news():
    assert (
        rate_news(days(STEADY, STEADY, {"F2": np.r_[evenly(48), evenly(100, 0.5, 0.51)], "F1": 96, "F3": 72})[-1]) == []
    )


def test_neither_a_merge_nor_a_cut_is_news():
    today = days(STEADY, STEADY, STEADY)[-1]
    assert rate_news(label(today, {"F2": "F1", "F3": "F1"})) == []
    cluster = today.cluster.copy()
    cluster[np.delete(today.members("F1"), np.s_[::4])] = "F4"
    cut = rearranged(today, cluster, today.inherited)
    assert rate_news(cut) == rate_news(day(3, cut, STEADY | {"F1": 24, "F4": 72})) == []


def test_runs_without_times_have_no_news():
    assert rate_news(changed(days(STEADY, {"F1": 900})[-1], has_times=False, live=np.zeros((0, 2)))) == []
