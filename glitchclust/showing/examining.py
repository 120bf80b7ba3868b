"""All that `show` finds out about one time in one detector."""

from typing import Any

import numpy as np
import pandas as pd

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.records import CONVINCING, NOISE, UNKNOWN
from glitchclust.chirps.screen import screen
from glitchclust.inputs.strain.source import StrainSource
from glitchclust.observe.matching import TOLERANCE
from glitchclust.report.glitch_charts import Recording, stored_fit
from glitchclust.report.glitch_pictures import glitch_picture, kept_scan, likes_picture
from glitchclust.report.scan_charts import scan_charts
from glitchclust.runs.run import Run
from glitchclust.showing.accidents import chance_near, kin
from glitchclust.showing.candidate import Candidate, candidate_at
from glitchclust.showing.detectors import Wanted
from glitchclust.showing.finding import Finding, find, search_near
from glitchclust.showing.judging import Judge
from glitchclust.showing.likes import likes_of
from glitchclust.showing.listing import COLUMNS, MEASURED, Runs, same_detector
from glitchclust.showing.recording import from_snippet, from_strain, own_strain
from glitchclust.showing.shown import SHARES, Shown, Signal
from glitchclust.showing.side_by_side import Column
from glitchclust.waveform.measure import Glitches
from glitchclust.waveform.spans import train_spans, waveform_bands

_CHANGED = 0.3  # by which the amplitude of a glitch may differ from what its run measured
_CAVEAT = "This compares shapes and times in one detector. It does not tell whether anything is astrophysical."
_LIKES = ["gps_time", "cluster", "similarity", *COLUMNS]


def examine(runs: Runs, time: float, wanted: Wanted, signal: Any, count: int) -> tuple[Shown, Column | None]:
    """With what a picture of several detectors needs, if the data are at hand."""
    found = find(runs, time, wanted.source(time), wanted.name)
    candidate = None
    problem = ""
    if signal is not None:
        try:
            source = _strain(found, time)
            candidate = candidate_at(signal, source, time, found.config)
            found = search_near(found, runs, source, time, candidate.span)
        except GlitchclustError as error:
            problem = str(error)
    line = found.line.iloc[0]
    row = None if line["run"] == MEASURED else int(line["row"])
    judge = Judge(found.run) if found.run else None
    odds = _odds(judge, found.glitch).iloc[0].sort_values(ascending=False, kind="stable").rename("probability")
    assigned = found.run.assignments.iloc[row] if found.run and row is not None else pd.Series()
    cluster = str(assigned.get("cluster", odds.index[0]))
    fitness = judge.fitness(found.glitch, cluster) if judge else None
    likes = likes_of(found.glitch, found.line, runs, count) if runs else pd.DataFrame(columns=_LIKES)
    recording, notes = _recording(found, row)
    related = kin(list(runs.values()), found.run, line["detector"]) if found.run else []
    facts, boxes = _chirps_and_shares(runs, found, candidate)
    looks_like = assigned.fillna("").get("looks_like", "")
    shown = Shown(
        time=time,
        **line[["gps_time", "detector", "snr", "peak_frequency", "duration"]].to_dict(),
        **facts.iloc[:1].to_dict("records")[0],
        has_time=found.run is None or row is None or found.run.has_times,
        run=found.run_name,
        row=row,
        cluster=cluster,
        probability=float(assigned.get("probability", odds.iloc[0] if judge else np.nan)),
        looks_like=looks_like,
        looks_like_probability=float(assigned.get("looks_like_probability", np.nan)) if looks_like else np.nan,
        runners_up=odds.drop(cluster, errors="ignore") if judge else odds.iloc[:0],
        fitness=fitness,
        chance=chance_near(related, fitness.family, time, TOLERANCE) if fitness else np.nan,
        recorded=recording is not None,
        notes=notes + (_cautions(found.run, related, line["detector"], time) if row is None else []),
        signal=Signal(candidate.snr, *candidate.span) if candidate else None,
        signal_problem=problem,
        nearby=_nearby(runs, time, found, judge).join(facts[["spared", *SHARES]].iloc[1:].reset_index(drop=True)),
        similar=likes,
        pictures=_pictures(runs, found, row, cluster, recording, likes),
    )
    return shown, Column(line["detector"], recording, candidate, boxes) if recording else None


def _strain(found: Finding, time: float) -> StrainSource:
    if found.source:
        return found.source
    if found.run and found.run.channel:
        return own_strain(found.run, time)
    raise GlitchclustError("a signal is compared with strain, and the run has none: give --strain")


def _odds(judge: Judge | None, glitches: Glitches) -> pd.DataFrame:
    """Without a run, all that can be said is whether anything stands out."""
    if judge:
        return judge.probabilities(glitches)
    is_real = glitches["log_evidence"] > CONVINCING
    return pd.DataFrame({UNKNOWN: is_real, NOISE: ~is_real}, dtype=float)


def _chirps_and_shares(runs: Runs, found: Finding, candidate: Candidate | None) -> tuple[pd.DataFrame, np.ndarray]:
    """For the glitch, then each beside it: the screen's verdict and the signal under it. Also their boxes."""
    facts = []
    boxes = [np.zeros((0, 4))]
    for name, row, detector in pd.concat([found.line, found.beside])[["run", "row", "detector"]].to_numpy():
        glitches, spectra = (
            (found.measured, found.spectra)
            if name == MEASURED
            else (runs[name].glitches, runs[name].observation.spectra)
        )
        glitch = glitches.take(np.array([row]))
        verdict = screen(glitch, spectra).iloc[0]
        shares = np.nan, np.nan
        is_glitch = not verdict["is_chirp"] and glitch["log_evidence"][0] > CONVINCING
        if candidate and is_glitch and same_detector(detector, found.line["detector"].item()):
            shares = candidate.shares_under(glitch)
            boxes.append(np.hstack([train_spans(glitch), waveform_bands(glitch)]))
        facts.append((bool(verdict["is_chirp"]), verdict["chirp_snr"], verdict["pulse_snr"], *shares))
    return pd.DataFrame(facts, columns=["spared", "chirp_snr", "pulse_snr", *SHARES]), np.vstack(boxes)


def _pictures(
    runs: Runs, found: Finding, row: int | None, cluster: str, recording: Recording | None, likes: pd.DataFrame
) -> dict[str, bytes]:
    line = found.line.iloc[0]
    verdict = "in no run" if row is None else cluster
    heading = f"{line['detector']} {line['gps_time']:.3f}: {verdict}, SNR {line['snr']:.1f}".strip()
    pictures = {"glitch.png": glitch_picture(found.glitch, recording, found.config, heading)}
    if len(likes):
        is_stored = found.run and row is not None
        own = (
            kept_scan(runs[found.run_name], int(line["row"]), "This glitch")
            if is_stored
            else scan_charts(found.glitch.scans)[0]
        )
        pictures["similar.png"] = likes_picture(own, likes, runs, heading)
    return pictures


def _recording(found: Finding, row: int | None) -> tuple[Recording | None, list[str]]:
    """The data if they can be had, and what the user must know of them."""
    centre = float(found.glitch["window_time"][0])
    is_snippet = not found.source and not (found.run and found.run.channel)
    try:
        if found.run and row is not None and is_snippet:
            recording = from_snippet(found.run, row)
        else:
            recording = from_strain(_strain(found, centre), centre, found.config)
    except GlitchclustError as error:
        gone = f"The data are not at hand, so the pictures show the stored fit: {error}."
        return None, [gone, *["If the strain has moved, give its place with --strain."] * (not is_snippet)]
    fit = stored_fit(found.glitch, recording.series).samples
    # A run's SNR is the root of this product.
    share = fit @ recording.series.samples / max(found.glitch["snr"][0] ** 2, 1)
    if row is None or found.glitch["log_evidence"][0] <= 0 or abs(share - 1) < _CHANGED:
        return recording, []
    return recording, [f"These are not the data that the run measured: they hold {max(share, 0):.0%} of its fit."]


def _cautions(run: Run | None, related: list[Run], detector: str, time: float) -> list[str]:
    if run and not same_detector(run.detector, detector):
        return [f"The families are those of {run.detector}, whose glitches may differ from {detector}'s.", _CAVEAT]
    is_covered = not run or any(intervals.contains(other.coverage, time) for other in related)
    return ["The runs do not cover this time, so their rates may not hold at it."] * (not is_covered) + [_CAVEAT]


def _nearby(runs: Runs, time: float, found: Finding, judge: Judge | None) -> pd.DataFrame:
    table = found.beside.assign(offset=found.beside["gps_time"] - time).reset_index(drop=True)
    if (fresh := table["run"] == MEASURED).any():
        odds = _odds(judge, found.measured.take(table["row"][fresh].to_numpy()))
        table.loc[fresh, "cluster"] = odds.idxmax(axis=1).to_numpy()
    chances = [
        chance_near(kin(list(runs.values()), runs.get(name, found.run), detector), cluster, time, abs(offset))
        if found.run
        else np.nan
        for name, detector, cluster, offset in table[["run", "detector", "cluster", "offset"]].to_numpy()
    ]
    table = table.assign(chance=np.array(chances, float), row=table["row"].astype("Int64").mask(fresh))
    return table[["gps_time", "cluster", "offset", "chance", *COLUMNS]]
