"""`show`, from runs and a time to its folder."""

import datetime as dt
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from glitchclust.base import intervals
from glitchclust.base.csv_out import write_csv
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.folders import check_target, staged
from glitchclust.base.gpstime import to_gps
from glitchclust.observe.matching import TOLERANCE
from glitchclust.report.glitch_charts import Recording, stored_fit
from glitchclust.report.glitch_pictures import glitch_picture, kept_scan, likes_picture
from glitchclust.report.scan_charts import scan_charts
from glitchclust.runs.run import Run
from glitchclust.runs.store import unchanging
from glitchclust.showing.accidents import chance_near, kin
from glitchclust.showing.finding import Finding, find
from glitchclust.showing.judging import Judge
from glitchclust.showing.likes import checked_count, likes_of
from glitchclust.showing.listing import COLUMNS, MEASURED, Given, Runs, as_list, load_runs, same_detector
from glitchclust.showing.recording import from_snippet, from_strain, own_strain
from glitchclust.showing.shown import Shown

SIMILAR = "similar.csv"

_CHANGED = 0.3  # by which the amplitude of a glitch may differ from what its run measured
_CAVEAT = "This compares shapes and times in one detector. It does not tell whether anything is astrophysical."


def show(
    runs: Given,
    time: float | str | dt.datetime,
    out: str | Path | None = None,
    *,
    strain: Any = None,
    channel: str | None = None,
    detector: str | None = None,
    similar: int = 10,
    overwrite: bool = False,
) -> Shown:
    """The glitch at a time, GPS or UTC: its pictures, its family, what lies beside it, and its `similar` likes.

    `runs` is a run or a run folder, or several. A time that is in none is measured from `strain`, which also says where
    a run's strain is now; `channel` or `detector` picks one of several. With `out`, the pictures and tables are written
    in that folder; `overwrite` allows it to hold earlier ones.
    """
    gps, count, given = to_gps(time), checked_count(similar), as_list(runs)
    if channel and strain is None:
        raise GlitchclustError("a channel is picked from the strain that is given: give --strain too")
    if out is not None:
        check_target(out := Path(out).expanduser(), SIMILAR, overwrite)
    with ExitStack() as stack, threadpool_limits(1):
        for one in given:
            stack.enter_context(unchanging(one, out))
        loaded = load_runs(given)
        shown = _examine(loaded, gps, find(loaded, gps, strain, channel, (detector or "").upper()), count)
        if out is not None:
            _write(shown, out, overwrite)
    return shown


def _examine(runs: Runs, time: float, found: Finding, count: int) -> Shown:
    line, run, judge = found.line.iloc[0], found.run, Judge(found.run)
    row = None if line["run"] == MEASURED else int(line["row"])
    odds = judge.probabilities(found.glitch).iloc[0].sort_values(ascending=False, kind="stable").rename("probability")
    cluster = str(odds.index[0] if row is None else run.cluster[row])
    fitness, likes = judge.fitness(found.glitch, cluster), likes_of(found.glitch, found.line, runs, count)
    recording, notes = _recording(found, row)
    related = kin(list(runs.values()), run, line["detector"])
    return Shown(
        time=time,
        **line[["gps_time", "detector", "snr", "peak_frequency", "duration"]].to_dict(),
        has_time=row is None or run.has_times,
        run=found.run_name,
        row=row,
        cluster=cluster,
        probability=float(odds.iloc[0] if row is None else run.probability[row]),
        runners_up=odds.drop(cluster, errors="ignore"),
        fitness=fitness,
        chance=chance_near(related, fitness.family, time, TOLERANCE) if fitness else np.nan,
        recorded=recording is not None,
        notes=notes + (_cautions(run, related, line["detector"], time) if row is None else []),
        nearby=_nearby(runs, time, found, judge),
        similar=likes,
        pictures=_pictures(runs, found, row, cluster, recording, likes),
    )


def _pictures(
    runs: Runs, found: Finding, row: int | None, cluster: str, recording: Recording | None, likes: pd.DataFrame
) -> dict[str, bytes]:
    line, verdict = found.line.iloc[0], "in no run" if row is None else cluster
    heading = f"{line['detector']} {line['gps_time']:.3f}: {verdict}, SNR {line['snr']:.1f}".strip()
    pictures = {"glitch.png": glitch_picture(found.glitch, recording, found.run.config.signal, heading)}
    if len(likes):
        own = scan_charts(found.glitch.scans)[0] if row is None else kept_scan(found.run, row, "This glitch")
        pictures["similar.png"] = likes_picture(own, likes, runs, heading)
    return pictures


def _recording(found: Finding, row: int | None) -> tuple[Recording | None, list[str]]:
    """The data if they can be had, and what the user must know of them."""
    run, centre = found.run, float(found.glitch["window_time"][0])
    try:
        if row is not None and not run.channel and not found.source:
            recording = from_snippet(run, row)
        else:
            recording = from_strain(found.source or own_strain(run, centre), centre, run.config.signal)
    except GlitchclustError as error:
        gone = f"The data are not at hand, so the pictures show the stored fit: {error}."
        return None, [gone, *["If the strain has moved, give its place with --strain."] * bool(run.channel)]
    fit = stored_fit(found.glitch, recording.series).samples
    # A run's SNR is the root of this product.
    share = fit @ recording.series.samples / max(found.glitch["snr"][0] ** 2, 1)
    if row is None or found.glitch["log_evidence"][0] <= 0 or abs(share - 1) < _CHANGED:
        return recording, []
    return recording, [f"These are not the data that the run measured: they hold {max(share, 0):.0%} of its fit."]


def _cautions(run: Run, related: list[Run], detector: str, time: float) -> list[str]:
    if not same_detector(run.detector, detector):
        return [f"The families are those of {run.detector}, whose glitches may differ from {detector}'s.", _CAVEAT]
    is_covered = any(intervals.contains(other.coverage, time) for other in related)
    return ["The runs do not cover this time, so their rates may not hold at it."] * (not is_covered) + [_CAVEAT]


def _nearby(runs: Runs, time: float, found: Finding, judge: Judge) -> pd.DataFrame:
    table = found.beside.assign(offset=found.beside["gps_time"] - time).reset_index(drop=True)
    if (fresh := table["run"] == MEASURED).any():
        odds = judge.probabilities(found.measured.take(table["row"][fresh].to_numpy()))
        table.loc[fresh, "cluster"] = odds.idxmax(axis=1).to_numpy()
    chances = [
        chance_near(kin(list(runs.values()), runs.get(name, found.run), detector), cluster, time, abs(offset))
        for name, detector, cluster, offset in table[["run", "detector", "cluster", "offset"]].to_numpy()
    ]
    table = table.assign(chance=np.array(chances, float), row=table["row"].astype("Int64").mask(fresh))
    return table[["gps_time", "cluster", "offset", "chance", *COLUMNS]]


def _write(shown: Shown, out: Path, overwrite: bool) -> None:
    with staged(out, SIMILAR, overwrite) as scratch:
        write_csv(shown.similar, scratch / SIMILAR)
        write_csv(shown.nearby, scratch / "nearby.csv")
        (scratch / "glitch.txt").write_text(f"{shown}\n", encoding="utf-8")
        for name, picture in shown.pictures.items():
            (scratch / name).write_bytes(picture)
