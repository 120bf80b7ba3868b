"""`history`, from runs to its own folder."""

from collections.abc import Iterable
from pathlib import Path

from glitchclust.base.csv_out import write_csv
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.folders import check_target, staged
from glitchclust.histories.outline import read_outline
from glitchclust.histories.series import link
from glitchclust.histories.tables import tabulate
from glitchclust.report.history_page import PAGE, render_history
from glitchclust.runs.history import History
from glitchclust.runs.outdated import basis
from glitchclust.runs.run import Run
from glitchclust.runs.store import NEWS, load

RATES = "history.csv"


def history(
    runs: Run | str | Path | Iterable[Run | str | Path], out: str | Path | None = None, *, overwrite: bool = False
) -> History:
    """Each family's rate and shape along a series of runs, and the news of each run.

    `runs` are runs or their folders, in any order. With `out`, the tables and a page are written in that folder;
    `overwrite` allows it to hold an earlier history.
    """
    sources: dict[Path | int, tuple[Run | Path, str]] = {}
    for place, run in enumerate([runs] if isinstance(runs, Run | str | Path) else runs, 1):
        if isinstance(run, Run):
            sources[id(run)] = run, f"run {place}"
        elif isinstance(run, str | Path):
            folder = Path(run).expanduser()
            sources[folder.resolve()] = folder, str(folder)
        else:
            raise GlitchclustError(f"a history is of runs or their folders, not of {type(run).__name__}")
    if out is not None:
        check_target(out := Path(out).expanduser(), RATES, overwrite)
        sources.pop(out.resolve(), None)  # `runs/*` takes in `runs/history` from the second time on
    if not sources:
        raise GlitchclustError("no runs were given")
    result = tabulate(link(read_outline(*source) for source in sources.values()))
    if out is not None:
        around = [folder for folder in sources if isinstance(folder, Path) and out.resolve().is_relative_to(folder)]
        with staged(out, RATES, overwrite, made_from=[basis(load(folder)) for folder in around]) as scratch:
            write_csv(result.rates, scratch / RATES)
            write_csv(result.changes, scratch / "changes.csv")
            write_csv(result.news, scratch / NEWS)
            (scratch / PAGE).write_text(render_history(result, out), encoding="utf-8")
    return result
