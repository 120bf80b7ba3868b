"""What is left of each glitch in the strain that was written: its table, its summary and its pictures."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from glitchclust.base.parallel import parallel_map
from glitchclust.base.records import CONVINCING, WINDOW_SECONDS
from glitchclust.config.sections import Config
from glitchclust.inputs.strain.source import StrainSource
from glitchclust.observe.pieces import trigger_pieces, with_neighbours
from glitchclust.observe.workers import run_pieces
from glitchclust.report.pictures import write_panels
from glitchclust.report.recorded import qscan_chart
from glitchclust.runs.run import Run
from glitchclust.signal.blocks import measure_noise
from glitchclust.signal.scenes import scene_around, whiten_scene
from glitchclust.signal.strain import PADDING
from glitchclust.subtraction.fitting.separation import NOTABLE

MOST_PICTURES = 20

_LEAST_GAP, _DEVIATIONS = 0.2, 3  # by which a match falls short of its family's usual one before it is unlike
_LONGEST_PICTURE = 16.0
_OTHER, _UNLIKE, _PROTECTED = "something else in the window", "unlike its family", "partly protected"
_CHIRP, _OUTER = "a chirp was fitted and left", "reaches where a signal could hide"


def measure_again(written: StrainSource, times: np.ndarray, rows: np.ndarray, config: Config) -> pd.DataFrame:
    """These rows of the run's `times`, measured as a run would measure them in the written strain."""
    order = np.argsort(times, kind="stable")
    triggers = with_neighbours(times[order])[np.isin(order, rows)]
    parts = run_pieces(list(trigger_pieces(written, triggers, config.signal)), replace(config, cache=None))
    measured = np.flatnonzero(np.concatenate([part.reasons for part in parts]) == "")
    columns = {name: np.concatenate([part.glitches[name] for part in parts]) for name in ("snr", "log_evidence")}
    return pd.DataFrame(columns, measured).add_prefix("residual_")


def notes(table: pd.DataFrame, run: Run, protected: np.ndarray) -> list[str]:
    """In words, why each row deserves a look."""
    matches = run.assignments.groupby("cluster")["match"]
    usual = matches.median()
    deviation = 1.48 * (run.assignments["match"] - matches.transform("median")).abs().groupby(run.cluster).median()
    least = table["cluster"].map(usual - np.maximum(_DEVIATIONS * deviation, _LEAST_GAP))
    other, unlike = table["other_snr"].notna(), table["match"] < least
    outer = table["outer_snr"] > NOTABLE
    flags = pd.DataFrame({_OTHER: other, _CHIRP: table["chirp"], _UNLIKE: unlike, _PROTECTED: protected, _OUTER: outer})
    return ["; ".join(flags.columns[row]) for row in flags.to_numpy()]


def summary(residuals: pd.DataFrame) -> pd.DataFrame:
    """For each family in the table that `subtract` returns: its SNRs, and how many of its glitches deserve a look."""
    flagged = residuals.assign(
        unlike=residuals["note"].fillna("").str.contains(_UNLIKE),
        outer=residuals["outer_snr"] > NOTABLE,
        seen=~(residuals["residual_log_evidence"] <= CONVINCING),
    )
    return flagged.groupby("cluster", as_index=False).agg(
        glitches=("snr", "size"),
        median_snr=("snr", "median"),
        max_snr=("snr", "max"),
        median_residual=("residual_snr", "median"),
        max_residual=("residual_snr", "max"),
        something_else=("other_snr", "count"),
        unlike_family=("unlike", "sum"),
        still_seen=("seen", "sum"),
        could_hide=("outer", "sum"),
    )


def write_scans(table: pd.DataFrame, run: Run, rows: np.ndarray, strain: dict[str, StrainSource], folder: Path) -> None:
    """A picture of each `strain` side by side, for the glitches with a note and then the loudest."""
    folder.mkdir()

    def draw(place: int) -> None:
        time, centre, *train = (
            run.glitches[name][rows[place]] for name in ("gps_time", "window_time", "train_start", "train_end")
        )
        duration = float(np.clip(2 * np.ceil(np.abs(np.array(train) - time).max()), WINDOW_SECONDS, _LONGEST_PICTURE))
        scene, charts = scene_around(centre, time - duration / 2 - 1, time + duration / 2 + 1), []
        for title, source in strain.items():
            noise = measure_noise(
                source.read(scene.start - PADDING, scene.end + PADDING), scene.centres, run.config.signal
            )
            whitened = whiten_scene(noise, scene)
            charts.append(qscan_chart(whitened.series, time, duration, whitened.band, title))
        heading = f"{table['cluster'][place]} at GPS {time:.3f}"
        write_panels(
            charts,
            folder / f"{time:.3f}.png",
            ": ".join(filter(None, [heading, table["note"][place].partition(";")[0]])),
        )

    places = np.lexsort([-table["snr"], table["note"] == ""])[:MOST_PICTURES].tolist()
    # Each worker would hold large frames of its own.
    parallel_map(draw, places, 1 if any(source.has_large_frames for source in strain.values()) else run.config.workers)
