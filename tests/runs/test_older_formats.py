"""What a user does with a run of each released format."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from injected_strain import command
from simulated_runs import QUICK, by_snippet, simulated

import glitchclust

STORED = sorted((Path(__file__).parents[1] / "stored").iterdir())
KNOWN = "blip", "air_compressor"


@pytest.fixture(params=STORED, ids=lambda folder: folder.name)
def folder(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "run")


def clusters(folder):
    return pd.read_csv(folder / "assignments.csv")["cluster"]


@pytest.mark.parametrize("how", [glitchclust.run, glitchclust.classify])
def test_its_names_carry_on_through_a_series(folder, how):
    run = folder
    for seed in 5, 6:
        samples, truth = simulated("demo", 60, seed, only=KNOWN)
        run = how(snippets=samples, catalog=run, signal={"sample_rate": 1024}, **QUICK)
        # Its few references show only a part of each family, and `classify` admits what lies beyond them.
        unknown = by_snippet(run) == "unknown"
        assert unknown.mean() <= 0.1
        assert np.mean((by_snippet(run) == truth)[~unknown]) >= 0.95


def test_it_takes_examples_and_then_the_standard_names(folder):
    before = clusters(folder)
    run = glitchclust.load(folder)
    row = run.members("air_compressor")[run.typicality[run.members("air_compressor")].argmax()]
    (folder.parent / "typed.csv").write_text(f"gps_time,label\n{run.glitches['gps_time'][row]},blip\n")
    command("label", folder, "--examples", folder.parent / "typed.csv", "--accept")
    after = clusters(folder)
    assert after[row] == "blip"
    assert set(after[before == "blip"]) == {"blip"}
    assert "Blip" in set(pd.read_csv(folder / "clusters.csv", index_col="name")["looks_like"][["blip"]])
    assert after[before == "F3"].mode().tolist() == ["Scattered_Light"] * ("F3" in set(before))


def test_it_is_recut(folder):
    run = glitchclust.load(folder)
    assert glitchclust.recut(run, valley=run.config.model.valley).cluster.tolist() == run.cluster.tolist()
    finest = int(command("recut", folder).stdout.splitlines()[1].split()[0])
    assert len(glitchclust.recut(run, families=finest).family_sizes) == finest >= len(run.family_sizes)


def test_it_is_drawn_and_shown_and_stays_as_it_was(folder):
    stored = (folder / "results.h5").read_bytes()
    time = pd.read_csv(folder / "assignments.csv").query("cluster == 'blip'").nlargest(1, "snr")["gps_time"].item()
    command("plot", folder)
    assert "air_compressor" in (folder / "report.html").read_text(encoding="utf-8")
    assert "blip" in command("show", folder, "--time", time).stdout
    assert set(glitchclust.similar(folder, time, 3)["cluster"]) == {"blip"}
    assert (folder / "results.h5").read_bytes() == stored
