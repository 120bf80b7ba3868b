"""The files of a run folder. results.h5 holds the whole run; the others are views of it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

import h5py

from glitchclust import __version__
from glitchclust.base.csv_out import write_csv
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import reading
from glitchclust.base.folders import locked
from glitchclust.config.parsing import config_to_yaml
from glitchclust.runs.run import Run
from glitchclust.runs.stored.nodes import Node, write_nodes
from glitchclust.runs.stored.schema import FORMAT_VERSION, RUN
from glitchclust.runs.stored.upgrades import upgrade

RESULTS, TAUGHT = "results.h5", "taught.csv"


def write_run(run: Run, folder: Path) -> None:
    run, dated = replace(run, traced=run.lineage), run.clusters.join(run.past[["first_seen", "last_seen"]], on="name")
    tables = {"assignments.csv": run.assignments, "skipped.csv": run.skipped, "clusters.csv": dated}
    if run.lesson:
        tables[TAUGHT] = run.examples
    for name, table in (tables | (run.witnesses.files if run.witnesses else {})).items():
        write_csv(table, folder / name)
    (folder / "config.yaml").write_text(config_to_yaml(run.config), encoding="utf-8")
    # Through a Python file, a full disk is an ordinary OSError; HDF5's own driver can crash on it.
    with (folder / RESULTS).open("w+b") as stream, h5py.File(stream, "w") as file:
        write_nodes(file, {"format_version": FORMAT_VERSION, "version": __version__} | RUN.stored(run))


def load(folder: str | Path) -> Run:
    """Load a run folder, of this release or any earlier one."""
    with opened(folder) as file:
        return RUN.restored(file)


@contextmanager
def opened(folder: str | Path) -> Iterator[Node]:
    """A run folder's results, in today's format, to be read in part."""
    path = Path(folder).expanduser() / RESULTS
    if not path.is_file():
        raise GlitchclustError(f"{folder}: is not a run folder: it has no {RESULTS}")
    with reading(path, "a run"), h5py.File(path, locking=False) as file:
        upgrade(root := Node(file))
        yield root


def as_run(run: Run | str | Path) -> Run:
    """The run itself, or the one in this folder."""
    return run if isinstance(run, Run) else load(run)


def unchanging(run: Run | str | Path, out: str | Path | None) -> AbstractContextManager[None]:
    """Lock a run's folder if `out` lies within it: what is written there must be of the run that is there."""
    if isinstance(run, Run) or out is None:
        return nullcontext()
    folder = Path(run).expanduser().resolve()
    return locked(folder) if Path(out).expanduser().resolve().is_relative_to(folder) else nullcontext()
