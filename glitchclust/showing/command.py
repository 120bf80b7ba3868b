"""`show`, from runs or strain and a time to its folder."""

import datetime as dt
import json
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from glitchclust.base.csv_out import write_csv
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.folders import check_target, staged
from glitchclust.base.gpstime import to_gps
from glitchclust.runs.outdated import basis
from glitchclust.runs.store import unchanging
from glitchclust.showing.detectors import detectors_at
from glitchclust.showing.examining import examine
from glitchclust.showing.likes import checked_count
from glitchclust.showing.listing import Given, as_list, load_runs
from glitchclust.showing.shown import Shown
from glitchclust.showing.side_by_side import side_by_side

SIMILAR = "similar.csv"
SIDE_BY_SIDE = "detectors.png"


def show(
    runs: Given | None = None,
    time: float | str | dt.datetime | None = None,
    out: str | Path | None = None,
    *,
    strain: Any = None,
    signal: Any = None,
    channel: str | Iterable[str] | None = None,
    detector: str | None = None,
    similar: int = 10,
    overwrite: bool = False,
) -> Shown:
    """The glitch at a time, GPS or UTC: its pictures, its family, what lies beside it, and its `similar` likes.

    runs: a run or a run folder, or several; or none, with `strain`.
    strain: in which a time that is in no run is measured. It also says where a run's strain is now.
    signal: a candidate's waveform in strain, as files or TimeSeries.
    channel, detector: one of several. Without them, every detector is shown. `channel` may be a list.
    out: a folder for the pictures and tables; `overwrite` allows it to hold earlier ones.
    """
    if time is None:
        raise GlitchclustError("give the time to show")
    gps = to_gps(time)
    count = checked_count(similar)
    given = [] if runs is None else as_list(runs)
    channels = [channel] if isinstance(channel, str) else list(channel or ())
    if strain is None and (channels or not given):
        raise GlitchclustError(f"{'a channel is picked from strain' if given else 'no runs were given'}: give --strain")
    if out is not None:
        check_target(out := Path(out).expanduser(), SIMILAR, overwrite)
    with ExitStack() as stack, threadpool_limits(1):
        for one in given:
            stack.enter_context(unchanging(one, out))
        loaded = load_runs(given) if given else {}
        results = []
        failures: list[tuple[str, GlitchclustError]] = []
        for wanted in detectors_at(loaded, gps, strain, channels, (detector or "").upper()):
            try:
                results.append(examine(loaded, gps, wanted, signal, count))
            except GlitchclustError as error:
                failures.append((wanted.name, error))
        if not results:
            raise failures[0][1]
        first, *others = (shown for shown, _ in results)
        if signal is not None and not any(shown.signal for shown, _ in results):
            raise GlitchclustError(first.signal_problem)
        columns = [column for _, column in results if column]
        pictures = first.pictures
        if columns and (len(columns) > 1 or signal is not None):
            pictures = {SIDE_BY_SIDE: side_by_side(sorted(columns, key=lambda one: one.detector), gps), **pictures}
        left_out = {name: str(error) for name, error in failures}
        shown = replace(first, others=others, left_out=left_out, pictures=pictures)
        if out is not None:
            with staged(out, SIMILAR, overwrite, made_from=[basis(run) for run in loaded.values()]) as scratch:
                _write(shown, scratch)
    return shown


def _write(shown: Shown, folder: Path) -> None:
    """Each further detector has a subfolder."""
    (folder / "glitch.txt").write_text(f"{shown}\n", encoding="utf-8")
    (folder / "glitch.json").write_text(json.dumps(shown.to_dict(), indent=1, allow_nan=False), encoding="utf-8")
    for one, own in [(shown, folder), *((other, folder / other.detector) for other in shown.others)]:
        own.mkdir(exist_ok=True)
        write_csv(one.similar, own / SIMILAR)
        write_csv(one.nearby, own / "nearby.csv")
        for name, picture in one.pictures.items():
            (own / name).write_bytes(picture)
