import json
import shutil
import stat
import subprocess
import sys
import threading
from pathlib import Path

import h5py
import pytest

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.folder_record import RECORD
from glitchclust.base.folders import OUTDATED, amended, locked, staged

RUN = "results.h5"
EXPORT = "families.csv"
FORMAT_1 = Path(__file__).parents[1] / "stored/format-1"


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def write(folder, files, marker=RUN, overwrite=True):
    with staged(folder, marker, overwrite) as scratch:
        put(scratch, files)


def content(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != RECORD)
    return {str(path.relative_to(folder)): path.read_text(errors="replace") for path in paths}


@pytest.fixture
def folder(tmp_path):
    write(tmp_path / "run", {RUN: "1", "plots/a.png": "1", "gone/b.png": "1"})
    return tmp_path / "run"


def test_only_our_files_are_replaced(folder):
    put(folder, mine := {"notes.txt": "mine", "plots/my_figure.pdf": "mine", "deep/er/x": "mine"})
    write(folder, new := {RUN: "2", "plots/c.png": "2"})
    assert content(folder) == mine | new
    assert not (folder / "gone").exists() and list(folder.parent.iterdir()) == [folder]


def test_what_the_user_changed_or_put_under_our_names_is_kept(folder, caplog):
    put(
        folder, {"plots/a.png": "edited", "gone/b.png": "edited", "new.csv": "mine", "sub": "mine", "dir.csv/x": "mine"}
    )
    write(folder, new := {RUN: "2", "plots/a.png": "2", "new.csv": "2", "sub/y": "2", "dir.csv": "2"})
    put(folder, {"new.csv": "again"})
    write(folder, new)
    kept = {"1/plots/a.png": "edited", "1/gone/b.png": "edited", "1/new.csv": "mine", "1/sub": "mine"}
    kept |= {"1/dir.csv/x": "mine", "2/new.csv": "again"}
    assert content(folder) == new | {f"kept/{name}": text for name, text in kept.items()}
    assert f"{folder / 'kept/2'}: new.csv" in caplog.text


def test_a_link_under_our_name_is_not_written_through(folder):
    put(folder.parent, {"elsewhere": "mine"})
    (folder / "new.csv").symlink_to(folder.parent / "elsewhere")
    write(folder, {RUN: "2", "new.csv": "2"})
    assert (folder.parent / "elsewhere").read_text() == "mine" and (folder / "kept/1/new.csv").is_symlink()


def test_a_record_cannot_reach_outside_its_folder(folder):
    put(folder.parent, {"outside": "1"})
    record = json.loads((folder / RECORD).read_text())
    record["files"] |= dict.fromkeys(["../outside", str(folder.parent / "outside")], record["files"][RUN])
    (folder / RECORD).write_text(json.dumps(record))
    write(folder, {RUN: "2"})
    assert (folder.parent / "outside").read_text() == "1"


def test_permissions_stay_and_the_current_folder_can_be_replaced(folder, monkeypatch):
    modes = {".": 0o700, "plots": 0o750, RUN: 0o600, "plots/a.png": 0o640}
    for name, mode in modes.items():
        (folder / name).chmod(mode)
    monkeypatch.chdir(folder)
    write(Path(), {RUN: "2", "plots/a.png": "2"})
    assert {name: stat.S_IMODE(Path(name).stat().st_mode) for name in modes} == modes


@pytest.mark.parametrize("marker", [RUN, EXPORT])
@pytest.mark.parametrize("overwrite", [False, True])
def test_another_programs_folder_is_refused_without_advice_to_overwrite(tmp_path, marker, overwrite):
    put(tmp_path, {marker: "gps_time,label,snr\n"})
    with h5py.File(tmp_path / RUN, "w") as file:
        file.attrs["format_version"] = 1
    before = content(tmp_path)
    with pytest.raises(GlitchclustError, match="other files; choose a new or empty folder$"):
        write(tmp_path, {marker: "2"}, marker, overwrite)
    assert content(tmp_path) == before


def test_a_folder_of_ours_is_not_replaced_by_another_kind(folder):
    with pytest.raises(GlitchclustError, match="other files"):
        write(folder, {EXPORT: "2"}, EXPORT)


def test_a_run_with_no_record_is_replaced_with_nothing_lost(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "run")
    before = content(folder)
    with pytest.raises(GlitchclustError, match="give --overwrite"):
        write(folder, {RUN: "2"}, overwrite=False)
    write(folder, {RUN: "2", "skipped.csv": before["skipped.csv"]})
    assert content(folder) == before | {RUN: "2", f"kept/1/{RUN}": before[RUN]}


def test_an_outdated_output_is_made_again_without_overwrite_and_is_kept(tmp_path):
    write(tmp_path, {EXPORT: "1", OUTDATED: "1"}, EXPORT)
    write(tmp_path, {EXPORT: "2"}, EXPORT, overwrite=False)
    assert content(tmp_path) == {EXPORT: "2", f"kept/1/{EXPORT}": "1", f"kept/1/{OUTDATED}": "1"}


def test_amending_replaces_only_what_it_names(folder):
    put(folder, {"plots/mine.png": "mine"})
    with amended(folder, ("plots/*",)) as scratch:
        put(scratch, {"plots/c.png": "2"})
    assert content(folder) == {RUN: "1", "gone/b.png": "1", "plots/mine.png": "mine", "plots/c.png": "2"}


def test_a_failure_changes_nothing(folder):
    before = content(folder.parent)
    for target in folder, folder.with_name("new"):
        with pytest.raises(KeyboardInterrupt), staged(target, RUN, True) as scratch:
            put(scratch, {RUN: "2"})
            raise KeyboardInterrupt
    assert content(folder.parent) == before and list(folder.parent.iterdir()) == [folder]


KILLED = """
import os, pathlib, shutil, sys
from glitchclust.base.folders import staged

move = shutil.move
shutil.move = lambda *paths: (move(*paths), os.kill(os.getpid(), 9))
with staged(pathlib.Path(sys.argv[1]), "results.h5", True) as scratch:
    for name in "a.csv", "results.h5":
        (scratch / name).write_text("2")
"""


def test_the_next_command_finishes_a_swap_that_was_killed(folder):
    assert subprocess.run([sys.executable, "-c", KILLED, folder]).returncode == -9
    with locked(folder):
        pass
    assert content(folder) == {"a.csv": "2", RUN: "2"}


def test_commands_that_read_edit_and_write_take_turns(folder):
    def count():
        for _ in range(10):
            with locked(folder):
                text = str(int((folder / RUN).read_text()) + 1)
                write(folder, {RUN: text, "view.csv": text})

    run_together(count, count, count)
    assert content(folder) == {RUN: "31", "view.csv": "31"}


def test_of_commands_that_make_one_folder_only_one_succeeds(tmp_path):
    refused = []

    def make():
        try:
            write(tmp_path / "run", {RUN: "1", str(threading.current_thread().name): "1"}, overwrite=False)
        except GlitchclustError as error:
            refused.append("exists already" in str(error))

    run_together(make, make, make)
    assert refused == [True, True] and len(content(tmp_path)) == 2


def run_together(*jobs):
    threads = [threading.Thread(target=job) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
