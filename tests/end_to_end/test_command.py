import h5py
import numpy as np
import pandas as pd
import pytest
from injected_strain import QUICK, command, refusal, strain, write_strain, write_triggers
from numpy.testing import assert_allclose
from strain_files import T0

import glitchclust

PEAKS = np.arange(4, 124, 3.0)
TABLES = ("assignments.csv", "clusters.csv", "skipped.csv")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A user's folder, with two families in two files of strain, and a finished run."""
    folder = tmp_path_factory.mktemp("project")
    glitches = [(peak, 20 + peak, (50, 300)[number % 2]) for number, peak in enumerate(PEAKS)]
    write_strain(folder / "strain", strain(128, glitches), [64])
    write_triggers(folder, [*PEAKS, 500])
    (folder / "job.yaml").write_text(f"strain: strain\ntriggers: triggers.csv\nout: run\nworkers: 1\n{QUICK}")
    assert "Glitches: 40, families: 2, skipped: 1." in command("run", folder / "job.yaml").stdout
    return folder


def tables(folder):
    return [(folder / name).read_text() for name in TABLES]


def test_paths_in_a_config_are_relative_to_it(project):
    assignments = pd.read_csv(project / "run/assignments.csv")
    assert_allclose(assignments["gps_time"] - T0, PEAKS, atol=0.005)
    assert (assignments["trigger_time"] - T0).tolist() == PEAKS.tolist()
    assert assignments["cluster"].tolist() == assignments["cluster"][:2].tolist() * 20
    assert tables(project / "run")[2] == f"gps_time,reason\n{T0 + 500}.000000,no strain file covers this time\n"


def test_the_saved_config_repeats_the_run_from_anywhere_with_any_workers(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command("run", project / "run/config.yaml", "--out", "again", "--cache", "fresh", "--workers", 3)
    assert tables(tmp_path / "again") == tables(project / "run")


def test_one_glitch_is_a_normal_run_and_a_shell_may_expand_the_glob(tmp_path):
    (tmp_path / "quick.yaml").write_text(QUICK)
    files = write_strain(tmp_path, strain(32, [(20, 30)]), [8, 16])
    command("run", "--strain", *files, tmp_path / "quick.yaml", "--keep-injections", "--out", tmp_path / "run")
    run = glitchclust.load(tmp_path / "run")
    assert_allclose(run.assignments["gps_time"] - T0, [20], atol=0.005)
    assert (run.family_sizes.tolist(), run.config.strain, run.config.keep_injections) == ([1], tuple(files), True)


@pytest.mark.parametrize("listed", [False, True])
def test_no_glitch_is_a_normal_run(project, tmp_path, listed):
    triggers = ["--triggers", write_triggers(tmp_path, [])] * listed
    result = command("run", "--strain", *write_strain(tmp_path, strain(16, [])), *triggers, "--out", tmp_path / "run")
    assert "Glitches: 0, families: 0, skipped: 0." in result.stdout
    assert tables(tmp_path / "run") == [table.splitlines(True)[0] for table in tables(project / "run")]


def test_users_text_is_carried_as_typed_under_names_that_do_not_collide(project, tmp_path):
    own = {
        "id": "007",
        "snr": "8.123456789012",
        "trigger_time": "a",
        "trigger_trigger_time": "b",
        "cluster": 'é "x", y',
    }
    formulas = {"=name": "=1+1", "'=name": "@SUM(A1)"}
    pd.DataFrame([{"gps_time": T0 + 7} | own | formulas]).to_csv(tmp_path / "t.csv", index=False)
    command("run", project / "job.yaml", "--triggers", tmp_path / "t.csv", "--out", tmp_path / "run")
    names, row = pd.read_csv(tmp_path / "run/assignments.csv", dtype=str, header=None).to_numpy()[:, -8:].tolist()
    assert row == [f"{T0 + 7}.000000", *own.values(), "'=1+1", "'@SUM(A1)"]
    assert names == ["trigger_time", "id", *(f"trigger_{name}" for name in list(own)[1:]), "'=name", "'=name"]


def test_users_numbers_keep_every_digit(project, tmp_path):
    own = {"amplitude": 1.2345678901234567e-22, "q": 5.656854249492381, "id": 2**60 + 1, "rise_time": 1.5e-9}
    kinds = [("time", "f8"), *((name, type(value)) for name, value in own.items())]
    with h5py.File(tmp_path / "t.h5", "w") as file:
        file["triggers"] = np.array([(T0 + 7, *own.values())], kinds)
    command("run", project / "job.yaml", "--triggers", tmp_path / "t.h5", "--out", tmp_path / "run")
    written = pd.read_csv(tmp_path / "run/assignments.csv", dtype=str)
    assert written[list(own)].to_dict("records") == [{name: repr(value) for name, value in own.items()}]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "no input: give --strain"),
        ("absent.yaml", "absent.yaml: No such file"),
        ("--strain absent", "absent: no such file or folder"),
        ("--strain strain --channel L1:OTHER", "no channel L1:OTHER; they have L1:Strain"),
        ("--strain strain --detector H1", "no channel of detector H1"),
        ("--strain strain --triggers job.yaml", "job.yaml: found no column of times"),
        ("--strain strain --quality CAT9", "no quality flag CAT9"),
        ("--strain strain --snippets run/results.h5", "give one or the other"),
        ("--snippets triggers.csv", "triggers.csv: cannot be read as HDF5"),
        ("job.yaml --seed x", "seed must be a whole number from 0, not 'x'"),
        ("job.yaml --workers 0", "workers must be a whole number from 1 to 1024"),
        ("job.yaml --start 01/02/2019", "start: "),
        ("job.yaml --start 1000000000 --end 1000000100", "does not overlap the times asked for"),
        ("job.yaml --catalog strain", "strain: is not a run folder"),
        ("job.yaml --cache new/cache", "the cache must lie outside the run folder"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(project, monkeypatch, words, cause):
    monkeypatch.chdir(project)
    before = set(project.rglob("*"))
    assert cause in refusal("run", *words.split(), "--out", "new")
    assert set(project.rglob("*")) == before


def test_nothing_is_overwritten_unasked(project, tmp_path, monkeypatch):
    job, before = project / "job.yaml", tables(project / "run")
    assert "exists already" in refusal("run", job, "--min-snr", 100)
    assert "holds other files" in refusal("run", job, "--out", project / "strain", "--overwrite")
    assert "is a file" in refusal("run", job, "--out", job, "--overwrite")
    monkeypatch.chdir(tmp_path)
    assert tables(project / "run") == before
