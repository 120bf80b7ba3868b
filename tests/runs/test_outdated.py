import json
import shutil
from pathlib import Path

import pytest
from edited_runs import changed
from injected_strain import command

import glitchclust
from glitchclust.base.folder_record import RECORD
from glitchclust.base.folders import OUTDATED, staged
from glitchclust.runs.outdated import basis

STORED = Path(__file__).parents[1] / "stored"


def content(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def output(folder, **origin):
    with staged(folder, "table.csv", False, **origin) as scratch:
        (scratch / "table.csv").write_text("asked for")


@pytest.mark.parametrize("version", [1, 2])
def test_a_run_with_no_record_takes_plot_and_label_without_loss(tmp_path, version):
    folder = shutil.copytree(STORED / f"format-{version}", tmp_path / "run")
    before = content(folder)
    name = next(iter(glitchclust.load(folder).prototypes))
    assert command("plot", folder).exit_code == command("label", folder, f"{name}=mine").exit_code == 0
    assert "mine" in glitchclust.load(folder).prototypes
    assert set(before.values()) <= set(content(folder).values())


def test_only_what_a_change_outdates_is_marked_and_nothing_is_deleted(tmp_path):
    run = glitchclust.load(STORED / "format-2")
    first, second, *_ = run.prototypes
    glitchclust.save(run, folder := tmp_path / "run")
    output(folder / "deep/first", made_from=basis(run, [first]))
    output(folder / "second", made_from=basis(run, [second]))
    output(folder / "unrelated")
    output(folder / "of_another_run", made_from=basis(glitchclust.label(run, {first: "other"})))
    output(folder / "format_2")
    record = json.loads((folder / "format_2" / RECORD).read_text())
    (folder / "format_2" / RECORD).write_text(json.dumps({key: record[key] for key in ("marker", "files")}))
    glitchclust.evaluate(folder, folder / "assignments.csv", folder / "evaluation")
    assert command("forecast", folder, "--glitches", 5).exit_code == 0

    def marked_after(change):
        assert command("label", folder, change).exit_code == 0
        assert len([*folder.rglob("table.csv"), *folder.rglob("scores.csv"), *folder.rglob("forecast-5.png")]) == 7
        return {path.parent.name for path in folder.rglob(f"*{OUTDATED}")}

    assert marked_after(f"{first}={first}") == set()
    assert marked_after(f"{first}=mine") == {"first", "evaluation", "format_2"}
    assert first in (folder / "evaluation" / OUTDATED).read_text()
    assert marked_after(f"mine={first}") == set()
    assert marked_after(f"{first}={second}") == {"first", "second", "evaluation", "format_2", "plots"}


def test_the_witnesses_of_a_run_that_is_replaced_are_kept(tmp_path):
    run = changed(glitchclust.load(STORED / "format-2"), has_times=True)
    glitchclust.save(run, folder := tmp_path / "run")
    (tmp_path / "aux.csv").write_text("time,snr,channel\n" + "".join(f"{time},9,L1:ASC-X\n" for time in run.times))
    glitchclust.witness(folder, tmp_path / "aux.csv", segments=[run.times[0] - 1, run.times[-1] + 1])
    found = (folder / "witnesses.csv").read_text()
    glitchclust.save(run, folder, overwrite=True)
    assert (folder / "kept/1/witnesses.csv").read_text() == found and (folder / "kept/1" / OUTDATED).exists()
