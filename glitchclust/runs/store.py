"""The files of a run folder. results.h5 holds the whole run; the others are views of it."""

from pathlib import Path

import h5py

from glitchclust import __version__
from glitchclust.base.csv_out import write_csv
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import reading
from glitchclust.config.parsing import config_to_yaml
from glitchclust.observe.h5tree import read_fields, write_fields
from glitchclust.runs.run import Run

FORMAT_VERSION = 1
RESULTS = "results.h5"


def write_run(run: Run, folder: Path) -> None:
    for name in ("assignments", "skipped", "clusters"):
        write_csv(getattr(run, name), folder / f"{name}.csv")
    (folder / "config.yaml").write_text(config_to_yaml(run.config), encoding="utf-8")
    # Through a Python file, a full disk is an ordinary OSError; HDF5's own driver can crash on it.
    with (folder / RESULTS).open("w+b") as stream, h5py.File(stream, "w") as file:
        file.attrs.update(format_version=FORMAT_VERSION, version=__version__)
        write_fields(file, run)


def load(folder: str | Path) -> Run:
    """Load a run folder."""
    path = Path(folder).expanduser() / RESULTS
    if not path.is_file():
        raise GlitchclustError(f"{folder}: is not a run folder: it has no {RESULTS}")
    with reading(path, "a run"), h5py.File(path, locking=False) as file:
        if (version := file.attrs["format_version"]) != FORMAT_VERSION:
            raise GlitchclustError(f"its format, version {version}, is newer than this glitchclust: upgrade it")
        return read_fields(file, Run)
