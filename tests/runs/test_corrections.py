"""No edit undoes an earlier one. The families here are set by hand, so nothing rests on how well they are found."""

import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from injected_strain import command, refusal
from simulated_runs import QUICK, demo_run, simulated

import glitchclust
from glitchclust import GlitchclustError, label, recut
from glitchclust.grouping.tree import Tree
from glitchclust.runs.assembly import assemble
from glitchclust.runs.editing import cuts
from glitchclust.runs.store import write_run


@cache
def four_families():
    """The true F1 to F4, largest first, of two leaves each. F1 and F2 join first, then F3 and F4, then all."""
    run = demo_run()
    truth = pd.Series(simulated("demo", 300)[1][run.assignments["snippet"]])
    order = truth[truth != "noise"].value_counts().index[:4]
    number = truth.map(dict(zip(order, range(4), strict=True))).fillna(-1).to_numpy(int)
    clustering = replace(
        run.clustering,
        cluster=np.array(["F1", "F2", "F3", "F4", "noise"], object)[number],
        probability=np.full(len(number), 0.9),
        component=np.where(number < 0, -1, 2 * number + (np.arange(len(number)) % 3 == 0)),
        tree=Tree(np.array([0, 2, 4, 6, 0, 4, 0]), np.array([1, 3, 5, 7, 2, 6, 4]), np.r_[[0.5] * 4, 1.5, 1.8, 3], 4),
    )
    return assemble(run.observation, clustering, run.space.embed(run.glitches))


def typical(run, name, count=1):
    members = run.members(name)
    return members[np.argsort(-run.typicality[members])[:count]]


def typed(run, rows, name):
    return dict.fromkeys(run.glitches["gps_time"][rows], name)


def with_halves(run, name):
    """With the family's louder third as its subfamily b, and the rows of that."""
    members = run.members(name)
    loud = members[np.argsort(-run.glitches["snr"][members])[: len(members) // 3]]
    subfamily = run.assignments["subfamily"].to_numpy(object).copy()
    subfamily[members] = f"{name}.a"
    subfamily[loud] = f"{name}.b"
    return replace(run, assignments=run.assignments.assign(subfamily=pd.array(subfamily, str))), np.sort(loud)


def corrected_copy(run, folder, columns=None):
    """assignments.csv as a file, with rows sent to another family, a new one, noise and unknown, and out of noise."""
    write_run(run, folder)
    table = pd.read_csv(folder / "assignments.csv")
    first = run.members("F1")
    table.loc[first[: len(first) * 2 // 5], "cluster"] = "F2"
    table.loc[run.members("F3")[:4], "cluster"] = ["rare", "rare", "noise", "unknown"]
    table.loc[run.members("noise")[0], "cluster"] = "F4"
    table.to_csv(folder / "copy.csv", index=False, columns=columns)
    return folder / "copy.csv", table["cluster"].to_numpy(object)


COPIES = pytest.mark.parametrize("columns", [None, ["gps_time", "cluster", "probability"]], ids=["whole", "trimmed"])


@COPIES
def test_a_run_becomes_the_corrected_copy_of_its_table(tmp_path, columns):
    run = four_families()
    path, wanted = corrected_copy(run, tmp_path, columns)
    edited = label(run, examples=path)
    assert edited.cluster.tolist() == wanted.tolist()
    assert edited.examples["outcome"].tolist() == ["kept"] * np.count_nonzero(wanted != run.cluster)
    assert (edited.probability == np.where(wanted != run.cluster, 1, 0.9)).all()
    assert label(run, examples=pd.read_csv(path)[wanted != run.cluster]).cluster.tolist() == wanted.tolist()
    assert label(edited, examples=path).examples.equals(edited.examples)
    assert recut(edited, valley=1).cluster.tolist() == wanted.tolist()


@COPIES
def test_a_copy_that_is_older_than_a_rename_corrects_and_undoes_nothing(tmp_path, columns):
    path, wanted = corrected_copy(four_families(), tmp_path, columns)
    names = {"F1": "blip", "F2": "tomte"}
    edited = label(label(four_families(), names), examples=path)
    assert edited.cluster.tolist() == [names.get(name, name) for name in wanted]


def test_a_glitch_that_was_sent_to_a_family_follows_when_an_example_names_that(tmp_path):
    run = four_families()
    path, wanted = corrected_copy(run, tmp_path)
    edited = label(label(run, examples=path), examples=typed(run, typical(run, "F2"), "tomte"))
    assert edited.members("tomte").tolist() == np.flatnonzero(wanted == "F2").tolist()


def test_a_correction_that_is_given_another_name_still_moves_one_glitch(tmp_path):
    run = four_families()
    edited = label(run, examples=corrected_copy(run, tmp_path)[0])
    rows = edited.members("rare")
    assert label(edited, examples=typed(run, rows, "rarer")).members("rarer").tolist() == rows.tolist()


def test_another_run_s_table_hands_on_its_names_as_a_machine_s_labels():
    run = four_families()
    edited = label(run, examples=label(run, {"F1": "blip", "F2": "F3", "F3": "F2"}).assignments)
    assert edited.cluster.tolist() == [{"F1": "blip"}.get(name, name) for name in run.cluster]
    assert edited.examples["confidence"].notna().all()


def test_a_coarser_cut_merges_only_the_families_that_have_no_name(caplog):
    run = four_families()
    assert set(recut(run, valley=2).cluster) == {"F1", "F3", "noise"}
    for named in label(run, {"F2": "tomte"}), label(run, examples=typed(run, typical(run, "F2"), "tomte")):
        assert recut(named, valley=2).cluster.tolist() == [{"F4": "F3"}.get(name, name) for name in named.cluster]
        assert cuts(named)["families"].tolist() == [8, 7, 6, 5, 4, 3, 2]
        assert set(recut(named, families=1).cluster) == {"F1", "tomte", "noise"}
    assert "the nearest cut has 2 families" in caplog.text


def test_no_cut_undoes_a_merge_under_a_name():
    run = label(four_families(), {"F1": "both", "F4": "both"})
    assert recut(run, valley=1).cluster.tolist() == run.cluster.tolist()
    assert recut(run, valley=9).members("both").tolist() == run.members("both").tolist()
    assert recut(run, valley=0).members("both").tolist() == np.flatnonzero(np.isin(run.component, [0, 6])).tolist()


@pytest.mark.parametrize("by_example", [False, True])
def test_a_subfamily_becomes_a_family_and_stays_one(by_example):
    run = four_families()
    loudest = run.members("F1")[[run.glitches["snr"][run.members("F1")].argmax()]]
    named = label(run, examples=typed(run, loudest, "blip")) if by_example else label(run, {"F1": "blip"})
    named, loud = with_halves(named, "blip")
    edited = label(named, {"blip.b": "rare"})
    expected = named.cluster.copy()
    expected[loud] = "rare"
    again = label(edited, examples=typed(run, typical(run, "F3"), "F3"))
    for later in edited, again, recut(edited, valley=1):
        assert later.cluster.tolist() == expected.tolist()
    assert recut(edited, valley=9).members("rare").tolist() == loud.tolist()


def test_the_halves_of_a_known_family_take_its_references_along():
    today = glitchclust.classify(snippets=simulated("demo", 300, 1)[0], catalog=four_families(), **QUICK)
    today, loud = with_halves(today, "F1")
    catalog = label(today, {"F1.a": "faint", "F1.b": "loud"}).inherited
    snr = pd.Series(catalog.references["snr"]).groupby(catalog.reference_names).median()
    assert "F1" not in catalog.names
    assert snr["loud"] > snr["faint"]
    assert label(today, drop="F1.b").cluster[loud].tolist() == ["unknown"] * len(loud)


@pytest.mark.parametrize("how", ["time", "label", "unknown"])
def test_withdrawing_its_examples_restores_a_run(how):
    run = four_families()
    rows = np.r_[typical(run, "F1"), typical(run, "F2")]
    edited = label(run, examples=typed(run, rows[:1], "Tomet") | typed(run, rows[1:], "noise"))
    ways = {
        "time": {"withdraw": run.glitches["gps_time"][rows] + 0.1},
        "label": {"withdraw": ["tomet", "noise"]},
        "unknown": {"examples": typed(run, rows, "unknown")},
    }
    restored = label(edited, **ways[how])
    assert restored.examples.empty
    pd.testing.assert_frame_equal(restored.assignments, run.assignments)


@pytest.mark.parametrize(("which", "cause"), [("tomte", "neither a time nor"), (5.0, "no example is within")])
def test_what_is_no_example_cannot_be_withdrawn(which, cause):
    run = four_families()
    with pytest.raises(GlitchclustError, match=cause):
        label(label(run, examples=typed(run, typical(run, "F1"), "blip")), withdraw=which)


@pytest.mark.parametrize("names", [{"a": "x"}, {"a": "b", "b": "a"}, {"a": "b"}], ids=["rename", "swap", "merge"])
def test_an_old_file_given_again_undoes_no_rename(names):
    run = four_families()
    old = typed(run, typical(run, "F1"), "a") | typed(run, typical(run, "F2"), "b")
    renamed = label(label(run, examples=old), names)
    assert label(renamed, examples=old).cluster.tolist() == renamed.cluster.tolist()
    longer = old | typed(run, typical(run, "F1", 3), "a")
    assert label(renamed, examples=longer).cluster.tolist() == renamed.cluster.tolist()


def test_a_name_keeps_its_spelling_unless_it_is_renamed():
    run = label(four_families(), {"F1": "Blip"})
    for edited in label(run, examples=typed(run, typical(run, "F2"), "bLip")), label(run, {"F2": "bLip"}):
        assert set(edited.cluster) == {"Blip", "F3", "F4", "noise"}
    assert set(label(run, {"Blip": "blip", "F2": "BLIP"}).cluster) == {"blip", "F3", "F4", "noise"}


def test_the_command_counts_lists_and_withdraws(tmp_path):
    run = four_families()
    glitchclust.save(run, tmp_path / "run")
    first, second, third, fourth = (run.glitches["gps_time"][typical(run, f"F{n}")[0]] for n in range(1, 5))

    def teach(rows, *options):
        pd.DataFrame(rows, columns=["gps_time", "label"]).to_csv(tmp_path / "typed.csv", index=False)
        return command("label", tmp_path / "run", "--examples", tmp_path / "typed.csv", *options).stdout

    assert "has no examples" in refusal("label", tmp_path / "run", "--withdraw", "a")
    assert "3 new, 0 changed, 0 withdrawn" in teach([(first, "a"), (second, "Tomet"), (third, "c")])
    said = teach([(first, "a"), (second, "Tomte"), (fourth, "d")], "a=blip", "--withdraw", third)
    assert "1 new, 1 changed, 1 withdrawn" in said
    listed = [line.split()[:2] for line in command("label", tmp_path / "run", "--list").stdout.splitlines()[1:]]
    assert listed == sorted([[f"{first:.3f}", "blip"], [f"{second:.3f}", "Tomte"], [f"{fourth:.3f}", "d"]])
    assert set(glitchclust.load(tmp_path / "run").cluster) == {"blip", "Tomte", "F3", "d", "noise"}


def test_the_examples_of_format_2_can_be_withdrawn(tmp_path):
    run = glitchclust.load(shutil.copytree(Path(__file__).parents[1] / "stored/format-2", tmp_path / "run"))
    assert len(run.examples)
    restored = label(run, withdraw=set(run.examples["label"]))
    assert restored.examples.empty
    assert restored.cluster.tolist() == run.lesson.found.tolist()
