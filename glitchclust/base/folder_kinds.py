"""Our folders, known by their content. Those of format 1 have no record, nor has a copy made without hidden files."""

import csv
import glob
import json
import tempfile
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path

from glitchclust.base.folder_record import Record, fingerprint, read_record

RUN, EXPORT, SUBTRACTION = "results.h5", "families.csv", "residuals.csv"
EVALUATION, SIMULATION = "scores.csv", "truth.csv"

_WRITING_SECONDS = 60  # a file that changed this long after its folder's marker has been edited
_SIMULATED_STRAIN = "strain/H-H1_SIMULATED_4KHZ-*.hdf5"
_PLOTS = ("family-[0-9][0-9]-*", "forecast-[0-9]*", "features", "glitchgram", "rates", "traces")
_EVALUATION_HEADERS = {
    "labels.csv": b"label,size,cluster,precision,recall,f1\n",
    "confusion.csv": b"label,cluster,glitches\n",
    "disagreements.csv": b"gps_time,cluster,probability,snr,label,label_time,",
    "confusion.png": b"\x89PNG",
}


def recognise(folder: Path, coming: Collection[str] = ()) -> Record:
    """What kind of folder this is, and which of its files are ours. `coming` names those about to be written."""
    record = read_record(folder) or Record("", {})
    if record.marker:
        return record
    for marker, (is_ours, others) in _KINDS.items():
        if is_ours(folder / marker):
            paths = (path for path in (folder / marker, *others(folder, coming)) if path.is_file())
            return Record(marker, record.files | {str(path.relative_to(folder)): fingerprint(path) for path in paths})
    return record


def _is_run(path: Path) -> bool:
    import h5py

    try:
        with h5py.File(path, locking=False) as file:
            return "format_version" in file.attrs and {"assignments", "clusters", "glitches", "config"} <= set(file)
    except OSError:
        return False


def _is_simulation(path: Path) -> bool:
    """Anyone's answers may have these columns."""
    return _head(path).startswith(b"gps_time,label,snr\n") and any(path.parent.glob(_SIMULATED_STRAIN))


def _begins(start: bytes) -> Callable[[Path], bool]:
    return lambda path: _head(path).startswith(start)


def _run_files(folder: Path, _: Collection[str]) -> Iterator[Path]:
    yield from _unedited_views(folder)
    if (page := folder / "report.html").is_file() and b"Drawn by glitchclust" in page.read_bytes():
        yield page
    for stem in _PLOTS:
        # Ours have pixels right after the header, where matplotlib and image editors put notes.
        yield from (path for path in folder.glob(f"plots/{stem}.png") if _head(path)[37:41] == b"IDAT")


def _unedited_views(folder: Path) -> Iterator[Path]:
    """The tables and settings that are still just what results.h5 gives."""
    import h5py
    import pandas as pd

    from glitchclust.base.csv_out import write_csv

    with h5py.File(folder / RUN, locking=False) as file, tempfile.TemporaryDirectory() as views:
        (Path(views) / "config.yaml").write_bytes(file["config"][()])
        for name in ("assignments", "skipped", "clusters"):
            stored = [column for key, column in file[name].items() if key != "%keys"]
            columns = [column.asstr()[()] if column.dtype == object else column[()] for column in stored]
            keys = json.loads(file[name]["%keys"][()])
            write_csv(pd.DataFrame(dict(zip(keys, columns, strict=False))), Path(views) / f"{name}.csv")
        for view in Path(views).iterdir():
            if (path := folder / view.name).is_file() and fingerprint(path) == fingerprint(view):
                yield path


def _export_files(folder: Path, _: Collection[str]) -> Iterator[Path]:
    with (folder / EXPORT).open(encoding="utf-8", errors="replace", newline="") as stream:
        stems = [glob.escape(Path(row["file"] or "").name) for row in csv.DictReader(stream)]
    forms = ("triggers/*-{}_GLITCHCLUST-*.h5", "triggers/{}.lcf", "vetoes/{}.json", "vetoes/{}.txt", "prototypes/{}.h5")
    return _as_old_as(folder / EXPORT, [form.format(stem) for stem in stems for form in forms])


def _subtraction_files(folder: Path, coming: Collection[str]) -> Iterator[Path]:
    """Strain and pictures have no mark of ours but their names."""
    return _as_old_as(folder / SUBTRACTION, [glob.escape(name) for name in coming if "/" in name])


def _evaluation_files(folder: Path, _: Collection[str]) -> Iterator[Path]:
    names = [name for name, start in _EVALUATION_HEADERS.items() if _head(folder / name).startswith(start)]
    return _as_old_as(folder / EVALUATION, names)


def _simulation_files(folder: Path, _: Collection[str]) -> Iterator[Path]:
    return _as_old_as(folder / SIMULATION, ["triggers.csv", _SIMULATED_STRAIN])


def _as_old_as(marker: Path, patterns: list[str]) -> Iterator[Path]:
    latest = marker.stat().st_mtime + _WRITING_SECONDS
    return (path for pattern in patterns for path in marker.parent.glob(pattern) if path.lstat().st_mtime <= latest)


def _head(path: Path) -> bytes:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                return stream.read(1024)
    return b""


# For each marker: whether it is ours, and the other files of its folder.
_KINDS: dict[str, tuple[Callable[[Path], bool], Callable[[Path, Collection[str]], Iterator[Path]]]] = {
    RUN: (_is_run, _run_files),
    EXPORT: (_begins(b"name,file,glitches,dead_time,live_time,dead_share"), _export_files),
    SUBTRACTION: (_begins(b"gps_time,cluster,snr,residual_snr,residual_log_evidence"), _subtraction_files),
    EVALUATION: (_begins(b"misplaced,ari,ami,calibration_error,matched,"), _evaluation_files),
    SIMULATION: (_is_simulation, _simulation_files),
}
