"""The commands that work on a finished run's families."""

import shutil

import numpy as np
import pandas as pd
import pytest
from injected_strain import command, refusal
from simulated_runs import by_snippet, demo_run, simulated

import glitchclust


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    glitchclust.save(demo_run(), folder := tmp_path_factory.mktemp("saved") / "run")
    return folder


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "run")


def sizes(folder):
    return pd.read_csv(folder / "clusters.csv", index_col="name")["size"]


def test_label_renames_and_merges_in_every_file(folder):
    before = sizes(folder)
    command("label", folder, "F1=a=b", "F2=both", "F3=both")
    command("label", folder, "a=b=blip")
    assert sizes(folder)[["blip", "both"]].tolist() == [before["F1"], before["F2"] + before["F3"]]
    assert pd.read_csv(folder / "assignments.csv")["cluster"].value_counts().to_dict() == sizes(folder).to_dict()
    assert "blip" in (folder / "report.html").read_text(encoding="utf-8")
    assert not list(folder.glob("plots/*-F1.png"))
    assert "OLD=NEW" in refusal("label", folder, "blip")
    assert "no family 'F1'" in refusal("label", folder, "F1=gone")


def test_recut_lists_its_cuts_and_leaves_the_run_alone(folder, tmp_path):
    before = (folder / "results.h5").read_bytes()
    assert command("recut", folder).stdout.splitlines()[-1].split()[0] == "1"
    command("recut", folder, "--families", 2, "--out", tmp_path / "two")
    assert len(sizes(tmp_path / "two").drop("noise")) == 2
    assert "--out" in refusal("recut", folder, "--families", 2)
    assert (folder / "results.h5").read_bytes() == before


def test_classify_gives_a_run_s_own_glitches_their_names(saved, tmp_path):
    snippets = tmp_path / "snippets.npy"
    np.save(snippets, simulated("demo", 300)[0])
    arguments = "classify", "--snippets", snippets, "--snippet-rate", 4096, "--out", tmp_path / "today"
    assert "--catalog" in refusal(*arguments)
    command(*arguments, "--catalog", saved)
    assert (by_snippet(glitchclust.load(tmp_path / "today")) == by_snippet(demo_run())).mean() >= 0.98


def test_a_dropped_family_stays_unknown_through_a_recut(folder, tmp_path):
    before = sizes(folder)
    command("label", folder, "--drop", "F1", "--drop", "F2", "F3=F1")
    assert sizes(folder)[["unknown", "F1"]].tolist() == [before["F1"] + before["F2"], before["F3"]]
    command("recut", folder, "--families", 2, "--out", tmp_path / "two")
    assert sizes(tmp_path / "two")["unknown"] == before["F1"] + before["F2"]
    assert len(sizes(tmp_path / "two").drop(["noise", "unknown"])) == 2


def test_a_notebook_shows_names_as_text():
    table = glitchclust.label(demo_run(), {"F1": "<b>&"})._repr_html_()
    assert "<td>&lt;b&gt;&amp;</td>" in table and "<b>&" not in table
