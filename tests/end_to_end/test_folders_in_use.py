"""Every command that writes, on folders that hold the user's files too."""

import stat

from injected_strain import QUICK, command, strain, write_strain, write_triggers


def test_no_command_touches_the_users_files_or_leaves_a_stale_one(tmp_path):
    times = range(8, 40, 4)
    write_strain(tmp_path / "strain", strain(48, [(time, 30) for time in times]))
    job, run = tmp_path / "job.yaml", tmp_path / "run"
    job.write_text(f"strain: strain\ntriggers: {write_triggers(tmp_path, times)}\nout: run\nworkers: 1\n{QUICK}")
    outputs = {
        "run": ["run", job],
        "classified": ["classify", job, "--catalog", run],
        "recut": ["recut", run, "--families", 1],
        "exports": ["export", run],
        "cleaned": ["subtract", run, "--family", "F1"],
        "scores": ["evaluate", run, run / "assignments.csv"],
        "simulated": ["simulate", "--count", 2],
    }
    mine = []
    for name, words in outputs.items():
        folder = tmp_path / name
        assert command(*words, "--out", folder).exit_code == 0
        for place in [folder, *(path for path in folder.iterdir() if path.is_dir())]:
            mine.append(place / "family-01-mine.png")
            mine[-1].write_text("mine")
        folder.chmod(0o700)
        before = set(folder.rglob("*"))
        assert command(*words, "--out", folder, "--overwrite").exit_code == 0
        assert set(folder.rglob("*")) == before and stat.S_IMODE(folder.stat().st_mode) == 0o700, name

    for words in ["plot"], ["forecast", "--glitches", 5], ["evaluate", run / "assignments.csv"], ["label", "F1=blip"]:
        assert command(words[0], run, *words[1:]).exit_code == 0
    assert all(path.read_text() == "mine" for path in mine) and stat.S_IMODE(run.stat().st_mode) == 0o700
    assert not [*run.glob("kept"), *run.glob("plots/*F1*")]
