"""`history`, from run folders to its own."""

from collections.abc import Iterable
from pathlib import Path

from glitchclust.base.csv_out import write_csv
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.folders import check_target, staged
from glitchclust.histories.chain import link
from glitchclust.histories.tables import tabulate
from glitchclust.report.history_page import PAGE, render_history
from glitchclust.runs.history import History
from glitchclust.runs.outline import read_outline

RATES = "history.csv"


def history(
    runs: str | Path | Iterable[str | Path], out: str | Path | None = None, *, overwrite: bool = False
) -> History:
    """Each family's rate along a chain of runs, and when it changed.

    `runs` are run folders, in any order. With `out`, the tables and a page are written in that folder; `overwrite`
    allows it to hold an earlier history.
    """
    given = [Path(folder).expanduser() for folder in ([runs] if isinstance(runs, str | Path) else runs)]
    folders = {folder.resolve(): folder for folder in given}
    if out is not None:
        check_target(out := Path(out).expanduser(), RATES, overwrite)
        folders.pop(out.resolve(), None)  # `runs/*` takes in `runs/history` from the second time on
    if not folders:
        raise GlitchclustError("no run folders were given")
    result = tabulate(link(read_outline(folder) for folder in folders.values()))
    if out is not None:
        with staged(out, RATES, overwrite) as scratch:
            write_csv(result.rates, scratch / RATES)
            write_csv(result.changes, scratch / "changes.csv")
            (scratch / PAGE).write_text(render_history(result), encoding="utf-8")
    return result
