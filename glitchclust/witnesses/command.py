"""The search from end to end: the glitches, the channels, and where the findings go."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from glitchclust.base.csv_out import write_csv
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import Paths
from glitchclust.base.folders import amended, check_target, check_writable, locked, staged
from glitchclust.exports.witness_vetoes import write_witness_vetoes
from glitchclust.inputs.auxiliary.names import read_channel_list
from glitchclust.inputs.tables.segments import read_segments
from glitchclust.report.witness_page import write_witness_page
from glitchclust.report.writing import write_page
from glitchclust.runs.run import Run
from glitchclust.runs.store import RESULTS, load, write_run
from glitchclust.runs.witnesses import TABLE, Witnesses
from glitchclust.witnesses.search import search
from glitchclust.witnesses.targets import Targets, of_run, of_table


def witness(
    run: Any,
    aux: Paths = (),
    *,
    trends: Paths = (),
    unsafe: str | Path | list[str] | None = None,
    out: str | Path | None = None,
    segments: Any = None,
    column: str | None = None,
    detector: str = "",
    overwrite: bool = False,
) -> Witnesses:
    """Find the auxiliary channels that see each family, and the slow channels that its rate follows.

    run: a run folder, which gains the findings unless `out` is given; a Run; or a table of glitches.
    aux: files, folders, globs or caches of auxiliary triggers or time series.
    trends: the same, of slow channels.
    unsafe: a file that lists the channels that may only be echoes; or a list of their names or globs.
    out: a folder of their own for the findings, their page and the witnesses' vetoes.
    segments: the live time, where the run or the table does not know it.
    column, detector: a table's column of labels, and the detector whose rows are wanted.
    overwrite: replace earlier findings in `out`.
    """
    if not aux and not trends:
        raise GlitchclustError("there is nothing to search: give --aux, --trends or both")
    listed = read_channel_list(Path(unsafe).expanduser()) if isinstance(unsafe, str | Path) else list(unsafe or ())
    live = None if segments is None else read_segments(segments)
    folder, out = run_folder_of(run), None if out is None else Path(out).expanduser()
    if folder and (out is None or out.resolve() == folder.resolve()):
        check_writable(folder)
        with locked(folder):
            run = load(folder)
            found = search(of_run(run, live), aux, trends, listed)
            # A search of only one kind of channel leaves the findings of the other, if they are still whole.
            if run.witnesses and not (aux and trends) and run.witnesses.families.keys() == found.families.keys():
                found = found.with_trends_of(run.witnesses) if aux else run.witnesses.with_trends_of(found)
            with amended(folder) as scratch:
                write_run(run := replace(run, witnesses=found), scratch)
                write_page(run, scratch)
        return found
    if out:
        check_target(out, TABLE, overwrite)
    run = load(folder) if folder else run
    targets = of_run(run, live) if isinstance(run, Run) else of_table(run, column, detector, live)
    found = search(targets, aux, trends, listed)
    if out:
        _write_apart(found, targets, run if isinstance(run, Run) else None, out, overwrite)
    return found


def run_folder_of(given: Any) -> Path | None:
    """None for a Run, and for a table or a folder of tables."""
    path = Path(given).expanduser() if isinstance(given, str | Path) else None
    return path if path and (path / RESULTS).is_file() else None


def _write_apart(found: Witnesses, targets: Targets, run: Run | None, out: Path, overwrite: bool) -> None:
    with staged(out, TABLE, overwrite) as scratch:
        for name, table in found.files.items():
            write_csv(table, scratch / name)
        times = {name: family.times for name, family in targets.families.items()}
        write_witness_vetoes(found, times, targets.detector, run, scratch)
        write_witness_page(found, scratch)
