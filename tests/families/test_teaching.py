from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from simulated_runs import QUICK, cluster, demo_run, simulated

import glitchclust
from glitchclust import GlitchclustError, label, recut
from glitchclust.cli import main
from glitchclust.runs.store import write_run

STORED = Path(__file__).parents[1] / "stored"


def at(run, rows, labels, confidence=np.nan):
    return pd.DataFrame({"gps_time": run.glitches["gps_time"][rows], "label": labels, "confidence": confidence})


def middle(run, name):
    return run.members(name)[run.typicality[run.members(name)].argmax()]


def by_loudness(run, name="F1", each=8):
    """Examples that part a family at its median SNR, and that SNR."""
    rows = run.members(name)[np.argsort(run.glitches["snr"][run.members(name)])]
    faint, loud = (half[np.linspace(0, len(half) - 1, each).astype(int)] for half in np.array_split(rows, 2))
    return at(run, np.r_[faint, loud], ["faint"] * each + ["loud"] * each), np.median(run.glitches["snr"][rows])


def share_on_their_side(run, border):
    faint, loud = (run.glitches["snr"][run.members(name)] for name in ("faint", "loud"))
    assert min(len(faint), len(loud)) > 0.25 * (len(faint) + len(loud))
    return np.mean(np.r_[faint < border, loud > border])


@cache
def divided():
    examples, border = by_loudness(demo_run())
    return label(demo_run(), examples=examples), border


def classified(catalog, seed, **options):
    return glitchclust.classify(snippets=simulated("demo", 300, seed)[0], catalog=catalog, **QUICK, **options)


def test_one_example_names_a_family_and_one_label_merges_two():
    run = demo_run()
    named = label(run, examples=at(run, [middle(run, name) for name in ("F1", "F2", "F3")], ["a", "b", "b"]))
    assert named.cluster.tolist() == [{"F1": "a", "F2": "b", "F3": "b"}.get(name, name) for name in run.cluster]
    assert named.examples["outcome"].tolist() == ["kept"] * 3
    respelt = label(named, examples=at(run, [middle(run, "F4")], "B"))
    assert len(respelt.members("b")) == len(named.members("b")) + len(run.members("F4"))


def test_two_classes_divide_a_family_and_leave_the_others():
    (run, border), before = divided(), demo_run()
    assert share_on_their_side(run, border) > 0.8
    assert (run.cluster == before.cluster)[before.cluster != "F1"].all()
    assert run.probability[run.members("faint")].min() < 0.8


def test_examples_give_the_same_in_one_go_as_in_two(tmp_path):
    examples, _ = by_loudness(demo_run())
    write_run(label(demo_run(), examples=examples[:5]), tmp_path)
    assert (label(glitchclust.load(tmp_path), examples=examples[5:]).cluster == divided()[0].cluster).all()


def test_typed_examples_keep_their_seats_through_later_edits():
    run = demo_run()
    rows = [middle(run, "F1"), *run.members("F2")[:3], run.members("noise")[0]]
    run = label(run, examples=at(run, rows, ["a", "a", "b", "NOISE", "b"]))
    seats = ["a", "a", "b", "noise", "b"]
    for edited in run, recut(run, families=1), recut(run, valley=0), label(run, examples=at(run, rows, "c", 0.99)):
        assert edited.cluster[rows].tolist() == seats
        assert (edited.probability[rows] == 1).all()
    assert recut(label(run, {"a": "c"}, drop="b"), families=2).cluster[rows[:2]].tolist() == ["c", "c"]
    assert "b" not in recut(label(run, drop="b"), families=2).prototypes


@pytest.mark.parametrize("names", [("a", "b"), ("F1", "F2")])
def test_corrections_do_not_take_a_name_away(names):
    run = label(demo_run(), dict(zip(("F1", "F2"), names, strict=True)))
    members = run.members(names[0])
    rows = members[np.argsort(run.typicality[members])[:3]]
    corrected = label(run, examples=at(run, rows, names[1]))
    assert (corrected.cluster[np.r_[rows, run.members(names[1])]] == names[1]).all()
    assert len(corrected.members(names[0])) > 0.8 * len(members)


def test_wrong_machine_labels_are_corrected_and_listed():
    run, rng = demo_run(), np.random.default_rng(0)
    truth = simulated("demo", 300)[1][run.assignments["snippet"]]
    wrong = rng.permutation(len(truth)) < 30
    given = [rng.choice(sorted(set(truth) - {one})) if bad else one for one, bad in zip(truth, wrong, strict=True)]
    table = at(run, slice(None), given, 0.97).replace({"noise": "No_Glitch"})
    table.columns = ["event_time", "ml_label", "ml_confidence"]
    taught = label(run, examples=table)
    listed = taught.examples["outcome"].to_numpy() == "corrected"
    assert np.mean((listed & (taught.cluster == truth))[wrong]) >= 0.8
    assert listed[~wrong].mean() <= 0.04
    assert "No_Glitch" not in taught.prototypes


def test_a_taught_border_stays_through_a_chain_of_runs():
    run, border = divided()
    for seed in [1, 2] * 3:
        run = classified(run, seed) if seed == 1 else cluster(simulated("demo", 300, seed)[0], catalog=run)
    assert share_on_their_side(run, border) > 0.75


@cache
def known_and_divided():
    today = classified(demo_run(), 1)
    examples, border = by_loudness(today)
    return today, classified(demo_run(), 1, examples=examples), border


def test_dividing_a_known_family_divides_the_catalogue(tmp_path):
    today, taught, border = known_and_divided()
    write_run(taught, tmp_path)
    taught = glitchclust.load(tmp_path)
    assert "F1" not in taught.prototypes
    assert taught.past["total"].sum() == today.past["total"].sum()
    assert taught.past["number"].is_unique
    catalog = taught.catalog()
    faint, loud = (catalog.references["snr"][catalog.reference_names == name] for name in ("faint", "loud"))
    assert np.mean(np.r_[faint < border, loud > border]) > 0.8


def test_the_next_run_follows_the_division_of_a_known_family():
    _, taught, border = known_and_divided()
    assert share_on_their_side(classified(taught, 2), border) > 0.75


def test_a_finer_cut_of_a_known_family_takes_its_references_along():
    today = classified(demo_run(), 1)
    finer = recut(today, valley=0)
    assert len(finer.inherited.names) > len(today.inherited.names)
    assert set(finer.inherited.names) <= {*finer.cluster, *today.inherited.names}


def test_an_example_names_its_own_kind_among_the_unknown():
    run = label(demo_run(), drop=["F1", "F2"])
    taught = label(run, examples=at(run, [middle(demo_run(), "F1")], "a"))
    assert np.mean(taught.cluster[demo_run().members("F1")] == "a") > 0.8
    assert np.mean(taught.cluster[demo_run().members("F2")] == "unknown") > 0.9


def test_the_first_glitches_asked_about_are_one_of_each_family():
    run = demo_run()
    ask = run.assignments["ask"].to_numpy()
    assert sorted(ask[ask > 0]) == list(range(1, np.count_nonzero(ask) + 1))
    assert sorted(run.cluster[(ask > 0) & (ask <= len(run.prototypes))]) == sorted(run.prototypes)
    taught = divided()[0]
    assert not taught.assignments["ask"][
        taught.assignments["gps_time"].isin(taught.examples["glitch_time"].round(6))
    ].any()


@pytest.mark.parametrize(
    ("rows", "message"),
    [({5.0: "a"}, "none of the 1 examples"), ({1e9: "x" * 65}, "cannot be a name"), ({1e9: ""}, "has a label")],
)
def test_examples_that_cannot_teach_are_refused(rows, message):
    with pytest.raises(GlitchclustError, match=message):
        label(demo_run(), examples=rows)


def test_the_command_teaches_a_run_of_format_1_and_names_what_matches_nothing(tmp_path, caplog):
    old = glitchclust.load(STORED / "format-1")
    glitchclust.save(old, tmp_path / "run")
    name = next(name for name in old.clusters["name"] if name[0] == "F")
    time = old.glitches["gps_time"][middle(old, name)]
    (tmp_path / "typed.csv").write_text(f"gps_time,label\n{time},=odd\n1234567890.5,lost\n")
    result = CliRunner().invoke(main, ["label", str(tmp_path / "run"), "--examples", str(tmp_path / "typed.csv")])
    assert "1 unmatched" in result.output
    assert "1234567890.500 (lost)" in result.output + caplog.text
    assert (glitchclust.load(tmp_path / "run").members("=odd") == old.members(name)).all()
    assert set(pd.read_csv(tmp_path / "run" / "taught.csv")["label"]) == {"'=odd", "lost"}
