"""The files of a run folder. results.h5 holds the whole run; the others are views of it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from glitchclust import __version__
from glitchclust.base.csv_out import write_csv
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import reading
from glitchclust.base.folders import locked
from glitchclust.config.parsing import config_to_yaml
from glitchclust.families.digest import BAND_CENTRES, band_noise
from glitchclust.runs.run import Run
from glitchclust.runs.stored.lineage_schema import RECURRENCES
from glitchclust.runs.stored.nodes import Node, write_nodes
from glitchclust.runs.stored.schema import FORMAT_VERSION, RUN
from glitchclust.runs.stored.upgrades import upgrade

RESULTS = "results.h5"
TAUGHT = "taught.csv"
NEWS = "news.csv"
SPECTRUM = "spectrum.csv"


def write_run(run: Run, folder: Path) -> None:
    write_views(run, folder)
    write_results(run, folder)


def write_views(run: Run, folder: Path) -> None:
    """The CSV tables and the config."""
    tables = {
        "assignments.csv": run.assignments,
        "skipped.csv": run.skipped,
        "clusters.csv": _timed_clusters(run),
        NEWS: run.news,
    }
    if len(run.observation.spectra):
        asd = band_noise(run.observation.spectra)["asd"]
        tables[SPECTRUM] = pd.DataFrame({"frequency": BAND_CENTRES, "asd": asd}).dropna()
    if run.lesson:
        tables[TAUGHT] = run.examples
    for name, table in (tables | (run.witnesses.files if run.witnesses else {})).items():
        write_csv(table, folder / name)
    (folder / "config.yaml").write_text(config_to_yaml(run.config), encoding="utf-8")


def write_results(run: Run, folder: Path) -> None:
    # Through a Python file, a full disk is an ordinary OSError; HDF5's own driver can crash on it.
    with (folder / RESULTS).open("w+b") as stream, h5py.File(stream, "w") as file:
        write_nodes(file, _nodes(run))


def _timed_clusters(run: Run) -> pd.DataFrame:
    """With every figure that the news may quote."""
    hours = np.diff(run.coverage).sum() / 3600 or np.nan
    periods = {name: found.period for name, found in run.recurrences.items() if found.periodic}
    table = run.clusters.join(run.past[["first_seen", "last_seen", "formerly"]], on="name")
    return table.assign(rate=table["size"] / hours, period=table["name"].map(periods).astype(float))


def _nodes(run: Run) -> dict[str, Any]:
    nodes = {"format_version": FORMAT_VERSION, "version": __version__} | RUN.stored(replace(run, traced=run.lineage))
    return nodes | {"recurrences": RECURRENCES.stored(run.recurrences)}


def load(folder: str | Path) -> Run:
    """Load a run folder, of this release or any earlier one."""
    with opened(folder) as file:
        run = RUN.restored(file)
        if "recurrences" in file:  # fills the property's cache, so that the next run need not search this one again
            vars(run)["recurrences"] = RECURRENCES.restored(file["recurrences"])
        return run


@contextmanager
def opened(run: Run | str | Path) -> Iterator[Any]:
    """The results of a run or its folder, in today's format, to be read in part."""
    if isinstance(run, Run):
        yield _nodes(run)
        return
    path = Path(run).expanduser() / RESULTS
    if not path.is_file():
        raise GlitchclustError(f"{run}: is not a run folder: it has no {RESULTS}")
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
