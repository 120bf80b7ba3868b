"""What is stored opens whole. tests/stored holds a run of each released format, which must never be regenerated."""

import shutil
from dataclasses import fields, is_dataclass
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from simulated_runs import by_snippet, cluster, demo_run, simulated

import glitchclust
from glitchclust.config.parsing import make_config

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
    glitchclust.save(run, tmp_path / "run")
    assert_same(run, glitchclust.load(tmp_path / "run"))


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_stored_run_opens_whole(folder, tmp_path):
    run = glitchclust.load(folder)
    assert make_config(folder / "config.yaml") == run.config
    glitchclust.save(glitchclust.label(run, {}), tmp_path / "again")
    for name in "assignments.csv", "clusters.csv", "skipped.csv":
        then = pd.read_csv(folder / name)
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "again" / name)[list(then)], then, atol=1e-3)


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_stored_run_serves_as_a_catalogue(folder):
    samples, truth = simulated("demo", 60, seed=5, only=("blip", "air_compressor"))
    run = cluster(samples, catalog=folder, signal={"sample_rate": 1024})
    assert np.mean(by_snippet(run) == truth) >= 0.95


def test_a_newer_format_is_refused(tmp_path):
    with h5py.File(shutil.copy(STORED[0] / "results.h5", tmp_path), "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(glitchclust.GlitchclustError, match="version 99, is newer"):
        glitchclust.load(tmp_path)
