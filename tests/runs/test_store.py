"""What is stored opens whole. tests/stored holds a run of each released format, which must never be regenerated."""

import shutil
from dataclasses import fields, is_dataclass
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from edited_runs import changed
from simulated_runs import demo_run

import glitchclust
from glitchclust.config.parsing import make_config
from glitchclust.families.standing import Doubt
from glitchclust.runs.store import write_run

STORED = sorted((Path(__file__).parents[1] / "stored").iterdir())


def assert_same(first, second):
    if is_dataclass(first):
        first, second = ({field.name: getattr(one, field.name) for field in fields(one)} for one in (first, second))
    if isinstance(first, dict):
        assert list(first) == list(second)
        for key in first:
            assert_same(first[key], second[key])
    elif isinstance(first, pd.DataFrame):
        pd.testing.assert_frame_equal(first, second)
    else:
        np.testing.assert_array_equal(first, second)


def test_a_saved_run_loads_as_it_was(tmp_path):
    run = glitchclust.label(demo_run(), {"F1": "a/b.%", "F2": "."})
    write_run(run, tmp_path)
    assert_same(run, glitchclust.load(tmp_path))


def test_glitches_of_other_features_are_described_again_and_the_tables_stay(tmp_path):
    run = glitchclust.load(STORED[0])
    write_run(run, tmp_path)
    with h5py.File(tmp_path / "results.h5", "r+") as file:
        for group in file["glitches"], file["inherited/references"]:
            group.attrs["feature_version"] = 0
            group["descriptors"][:] = 99
    again = glitchclust.load(tmp_path)
    for old, new in (run.glitches, again.glitches), (run.inherited.references, again.inherited.references):
        assert np.median(np.abs(old.descriptors - new.descriptors), axis=0).max() < 0.05
    assert_same(run, changed(again, glitches=run.glitches, inherited=run.inherited))


def test_format_1_keeps_a_user_s_column_named_episode(tmp_path):
    with h5py.File(shutil.copy(STORED[0] / "results.h5", tmp_path), "r+") as file:
        table = file["assignments"]
        table["%keys"][()] = table["%keys"].asstr()[()].replace("snippet", "episode")
        table.move("snippet", "episode")
    expected = glitchclust.load(STORED[0]).assignments.rename(columns={"snippet": "trigger_episode"})
    assert_same(glitchclust.load(tmp_path).assignments, expected)


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_stored_run_opens_whole(folder, tmp_path):
    run = glitchclust.load(folder)
    assert make_config(folder / "config.yaml") == run.config
    # An edit chooses afresh what to ask, and judges the doubts by today's model.
    for again, renewed in (run, []), (glitchclust.label(run, {}), ["ask", "standing"]):
        write_run(again, tmp_path)
        for name in "assignments.csv", "clusters.csv", "skipped.csv":
            then = pd.read_csv(folder / name).drop(columns=renewed, errors="ignore")
            pd.testing.assert_frame_equal(pd.read_csv(tmp_path / name)[list(then)], then, atol=1e-3)


@pytest.mark.parametrize(("version", "cause"), [(99, "version 99, is newer"), (0, "version 0, is none")])
def test_an_unknown_format_is_refused(tmp_path, version, cause):
    with h5py.File(shutil.copy(STORED[0] / "results.h5", tmp_path), "r+") as file:
        file.attrs["format_version"] = version
    with pytest.raises(glitchclust.GlitchclustError, match=cause):
        glitchclust.load(tmp_path)


def test_the_doubt_of_format_2_is_read_from_its_sentence(tmp_path):
    doubts = [Doubt(True, "x; may belong with y"), Doubt(False, "may be several"), Doubt(True), Doubt()]
    with h5py.File(shutil.copy(STORED[1] / "results.h5", tmp_path), "r+") as file:
        sentences = file["clusters/standing"]
        doubts = (doubts * len(sentences))[: len(sentences)]
        sentences[:] = [doubt.standing for doubt in doubts]
    values = glitchclust.load(tmp_path).clusters[["may_be_several", "may_belong_with"]]
    assert [Doubt(*row) for row in values.itertuples(index=False)] == doubts
