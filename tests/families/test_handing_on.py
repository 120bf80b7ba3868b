"""What `Catalog.updated` and the edits hand from one run to the next."""

import numpy as np
import pytest
from bursty_times import DAY, START
from daily_runs import day, days
from edited_runs import changed

import glitchclust
from glitchclust.families.catalog import LAPSE, NOT_ADOPTED
from glitchclust.families.parts import parts_table, redated
from glitchclust.grouping.known import REFERENCES
from glitchclust.runs.store import write_run


def days_of(catalog, part):
    """The day of each of a part's references."""
    return ((catalog.references["gps_time"][catalog.part == part] - START) // DAY).astype(int).tolist()


def test_the_latest_members_come_first_and_the_oldest_make_way():
    catalog = days({"F1": REFERENCES + 50, "F2": 3}, {"F1": 30})[-1].catalog()
    assert days_of(catalog, 0) == [1] * 30 + [0] * (REFERENCES - 30)
    assert days_of(catalog, 1) == [0] * 3
    assert dict(zip(catalog.names, catalog.sizes, strict=True)) == {"F1": REFERENCES + 80, "F2": 3}
    assert np.bincount(catalog.family).tolist() == [REFERENCES, 3]


def test_a_rare_part_outlasts_a_flood_of_the_other_and_takes_its_own_members():
    merged = glitchclust.label(day(0, None, {"F1": 50, "F2": 3}, {"F2": 1}), {"F1": "low", "F2": "low"})
    flooded = days({"low": 2 * REFERENCES}, {"low": 2 * REFERENCES}, earlier=merged, first=1)[-1]
    catalog = day(3, flooded, {"low": 20}, {"low": [1] * 2 + [0] * 18}).catalog()
    assert catalog.names == ["low"]
    assert catalog.parts["size"].tolist() == [50 + 4 * REFERENCES + 18, 5]
    assert days_of(catalog, 1) == [3, 3, 0, 0, 0]
    assert len(days_of(catalog, 0)) == REFERENCES
    assert days_of(catalog, 0)[-1] == 0


def test_families_merged_while_absent_keep_both_parts():
    absent = days({"F1": 5, "F2": 9, "F3": 4}, {"F3": 4})[-1]
    catalog = glitchclust.label(absent, {"F1": "F2"}).catalog()
    assert sorted(np.bincount(catalog.part[catalog.family == catalog.names.index("F2")])) == [5, 9]


def with_strays(run, rows):
    return changed(run, is_stray=np.isin(np.arange(len(run.cluster)), rows))


def test_strays_are_no_references_but_wait_for_a_family_of_their_own(tmp_path):
    second = with_strays(days({"F1": 20}, {"F1": 20})[-1], [3, 4, 5])
    times = second.times[3:6]
    write_run(day(2, second, {"F1": 20}), tmp_path)
    catalog = (third := glitchclust.load(tmp_path)).catalog()
    assert catalog.strays["gps_time"].tolist() == times.tolist()
    assert len(catalog.references) == 57 and not np.isin(catalog.references["gps_time"], times).any()

    fourth = day(3, third, {"F1": 20, "F2": 2})
    founder = fourth.members("F2")[0]
    catalog = changed(fourth, adoptions=np.array([founder, NOT_ADOPTED, founder])).catalog()
    own = catalog.references["gps_time"][catalog.reference_names == "F2"]
    assert sorted(own) == [*times[[0, 2]], *fourth.times[fourth.members("F2")]]
    assert catalog.strays["gps_time"].tolist() == [times[1]]


def test_strays_that_are_given_a_name_are_its_references():
    run = with_strays(days({"F1": 20}, {"F1": 20, "F2": 3})[-1], np.arange(23))
    assert np.bincount(glitchclust.label(run, {"F2": "rare"}).catalog().family).tolist() == [20, 3]


def test_dates_span_the_series():
    runs = days({"F1": np.array([10.0, 500.0])}, {"F1": REFERENCES + 1, "F2": 3}, {"F1": np.array([77.0])}, {"F2": 3})
    past = runs[-1].past
    assert past.loc["F1", ["first_seen", "last_seen"]].tolist() == pytest.approx(
        [START + 10, START + 2 * DAY + 77], abs=1
    )
    assert past["total"].tolist() == [REFERENCES + 4, 6]
    assert changed(runs[0], has_times=False).past["first_seen"].isna().all()


def test_a_divided_family_is_dated_by_its_own_glitches():
    parts = parts_table(id=[1, 2, 3], family=["a", "b", "c"], first_seen=[5.0, 1, 5], last_seen=[50.0, 99, 50])
    times = np.r_[10.0, 20, 30, 40, np.arange(60, 80)]
    before = np.repeat([0, 1], [4, 20])
    after = np.r_[2, 2, 0, 0, 0, before[5:]]
    dates = redated(parts, before, after, times)[["first_seen", "last_seen"]].to_numpy().tolist()
    # Whose the glitches at 5 and 50 were is unknown; "b" lost one stray only, and keeps its dates.
    assert dates == [[30, 60], [1, 99], [10, 20]]


def test_former_names_are_kept_from_run_to_run():
    first = glitchclust.label(glitchclust.label(day(0, None, {"F1": 9, "F2": 5}), {"F1": "Tomet"}), {"Tomet": "Tomte"})
    assert day(1, first, {"Tomte": 3}).past["formerly"].to_dict() == {"Tomte": "F1, Tomet", "F2": ""}


def test_only_unnamed_one_offs_lapse_and_their_names_stay_retired():
    first = day(0, None, {"F1": 9, "F2": 1, "F3": 3, "odd": 1, "F4": 1})
    runs = days({"F1": 9, "F4": 1}, *[{"F1": 9}] * LAPSE, earlier=first, first=1)
    assert set(runs[-3].catalog().names) == {"F1", "F2", "F3", "odd", "F4"}
    assert set(runs[-2].catalog().names) == {"F1", "F3", "odd", "F4"}
    catalog = runs[-1].catalog()
    assert dict(zip(catalog.names, np.bincount(catalog.family), strict=True)) == {
        "F1": 9 * (LAPSE + 2),
        "F3": 3,
        "odd": 1,
    }
    assert next(catalog.fresh_names()) == "F5"


def test_numbers_follow_size_at_first_and_then_stay():
    first = day(0, None, {"F3": 4, "F1": 20, "F2": 9})
    assert first.past["number"].to_dict() == {"F1": 0, "F2": 1, "F3": 2}
    second = glitchclust.label(day(1, first, {"F3": 90, "F4": 200}), {"F1": "both", "F3": "both", "F2": "blip"})
    assert day(2, second, {"blip": 1}).past["number"].to_dict() == {"both": 2, "blip": 1, "F4": 3}


@pytest.mark.parametrize("name", ["F2", "F3"], ids=["inherited", "new"])
def test_a_dropped_family_is_forgotten(name):
    run = days({"F1": 9, "F2": 5}, {"F1": 9, "F2": 5, "F3": 4})[-1]
    dropped = glitchclust.label(run, drop=name)
    assert dropped.members("unknown").tolist() == run.members(name).tolist()
    catalog = dropped.catalog()
    assert sorted(catalog.names) == sorted({"F1", "F2", "F3"} - {name})
    assert len(catalog.references) == catalog.sizes.sum() == 32 - run.past["total"][name]
    assert next(catalog.fresh_names()) == "F4"


def test_every_family_can_be_dropped():
    assert glitchclust.label(day(0, None, {"F1": 3}), drop=["F1"]).catalog().names == []


@pytest.mark.parametrize(("names", "drop"), [({}, "F9"), ({}, "noise"), ({"F1": "blip"}, "F1")])
def test_bad_drops_are_refused(names, drop):
    with pytest.raises(glitchclust.GlitchclustError, match=drop):
        glitchclust.label(day(0, None, {"F1": 3}), names, drop=drop)
