"""Taking the standard classes as names. What each glitch looks like is set by hand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from injected_strain import command
from simulated_runs import QUICK, by_snippet, demo_run, simulated

import glitchclust
from glitchclust import label, recut
from glitchclust.families.naming import Resemblance
from glitchclust.runs.assembly import assemble


def looking(**shares):
    """The demo run, whose families' members look like these classes, the faintest first. Others look like nothing."""
    run = demo_run()
    looks_like = np.full(len(run.cluster), "", object)
    for family, classes in shares.items():
        rows = run.members(family)[np.argsort(run.glitches["snr"][run.members(family)])]
        borders = np.rint(np.cumsum(list(classes.values())) * len(rows)).astype(int)
        for name, own in zip(classes, np.split(rows, borders), strict=False):
            looks_like[own] = name
    clustering = replace(run.clustering, resemblance=Resemblance(looks_like, np.full(len(looks_like), 0.9)))
    return assemble(run.observation, clustering, run.space.embed(run.glitches))


def names_by_class(run, accepted, family):
    rows = run.members(family)
    return pd.Series(accepted.cluster[rows]).groupby(run.assignments["looks_like"].to_numpy()[rows]).agg(set).to_dict()


def test_families_take_their_classes_and_those_of_one_class_merge():
    run = looking(F1={"Blip": 1}, F2={"Whistle": 1}, F3={"Whistle": 1})
    names = {"F1": "Blip", "F2": "Whistle", "F3": "Whistle"}
    accepted = label(run, accept=True)
    assert accepted.cluster.tolist() == [names.get(name, name) for name in run.cluster]
    assert label(accepted, accept=True).cluster.tolist() == accepted.cluster.tolist()


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        ({"Blip": 0.6, "Tomte": 0.4}, {"Blip": {"Blip"}, "Tomte": {"Tomte"}}),
        ({"Blip": 0.95, "Tomte": 0.05}, {"Blip": {"Blip"}, "Tomte": {"Blip"}}),
        ({"Blip": 0.7, "": 0.3}, {"Blip": {"Blip"}, "": {"F1"}}),
        ({"": 0.7, "Blip": 0.3}, {"Blip": {"Blip"}, "": {"F1"}}),
        ({"": 0.95, "Blip": 0.05}, {"Blip": {"F1"}, "": {"F1"}}),
    ],
    ids=["two classes", "a few of another", "many of none", "most of none", "a few of one"],
)
def test_a_family_that_holds_several_is_divided(classes, expected):
    run = looking(F1=classes)
    assert names_by_class(run, label(run, accept=True), "F1") == expected


def test_a_family_of_which_only_half_look_like_a_class_has_no_name():
    run = demo_run()
    rows = run.members("F1")
    looks_like = np.full(len(run.cluster), "", object)
    looks_like[rows[: len(rows) // 2]] = "Blip"
    looks_like[rows[len(rows) // 2 * 2 :]] = "Tomte"
    clustering = replace(run.clustering, resemblance=Resemblance(looks_like, np.full(len(looks_like), 0.9)))
    clusters = assemble(run.observation, clustering, run.space.embed(run.glitches)).clusters
    assert clusters.set_index("name")["looks_like"]["F1"] == ""


def test_the_user_s_names_and_examples_win():
    run = looking(F1={"Blip": 0.6, "Tomte": 0.4}, F2={"Whistle": 1}, F3={"Scratchy": 1}, F4={"Power_Line": 1})
    typical = run.members("F2")[run.typicality[run.members("F2")].argmax()]
    mine = {"names": {"F1": "mine", "F3": "power_line"}, "examples": {run.glitches["gps_time"][typical]: "taught"}}
    names = {"F1": "mine", "F2": "taught", "F3": "power_line", "F4": "power_line"}
    for accepted in label(run, **mine, accept=True), label(label(run, **mine), accept=True):
        assert accepted.cluster.tolist() == [names.get(name, name) for name in run.cluster]


def test_accepted_names_outlast_later_edits():
    run = looking(F1={"Blip": 0.6, "Koi_Fish": 0.4})
    accepted = label(run, accept=True)
    taught = label(accepted, examples={run.glitches["gps_time"][run.members("F3")[0]]: "F3"})
    for later in taught, recut(accepted, valley=1), recut(accepted, valley=9):
        assert names_by_class(run, later, "F1") == {"Blip": {"Blip"}, "Koi_Fish": {"Koi_Fish"}}


@pytest.mark.parametrize("how", [glitchclust.run, glitchclust.classify])
def test_the_next_run_keeps_the_division(how):
    accepted = label(looking(F1={"Blip": 0.6, "Koi_Fish": 0.4}), accept=True)
    border = accepted.glitches["snr"][accepted.members("Koi_Fish")].min()
    run = how(snippets=simulated("demo", 300, 1)[0], catalog=accepted, **QUICK)
    rows = np.isin(by_snippet(run), ["Blip", "Koi_Fish"])
    assert np.mean(rows[simulated("demo", 300, 1)[1] == "blip"]) > 0.9
    assert np.mean(((by_snippet(run) == "Koi_Fish") == (by_snippet(run, "snr") >= border))[rows]) > 0.75


def test_the_command_accepts(tmp_path):
    glitchclust.save(looking(F1={"Blip": 0.6, "Tomte": 0.4}), tmp_path / "run")
    assert "Tomte" in command("label", tmp_path / "run", "--accept").stdout
    assert {"Blip", "Tomte", "F2"} <= set(pd.read_csv(tmp_path / "run/clusters.csv")["name"])
