"""A run compared with labels from elsewhere."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from glitchclust.base.csv_out import write_csv
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import listing
from glitchclust.base.folders import staged
from glitchclust.base.gpstime import describe_span
from glitchclust.inputs.strain.file import TIME_TOLERANCE
from glitchclust.inputs.tables.text_table import column_key, find_column
from glitchclust.inputs.tables.triggers import read_triggers
from glitchclust.runs.run import Run
from glitchclust.scoring import confusion_table, label_scores, scores
from glitchclust.uses.exports import as_run

__all__ = ["Evaluation", "evaluate", "scores"]

SCORES = "scores.csv"
MAX_LABELS = 1000

# In order of preference.
LABEL_KEYS = ("label", "mllabel", "class", "classification", "family", "cluster")
_CONFIDENCE_KEYS = ("mlconfidence", "confidence")
_CANDIDATES = 4  # rows on each side of a time that may be matched with it


@dataclass(frozen=True)
class Evaluation:
    """The columns of its tables are listed in docs/exports.md."""

    column: str  # from which the labels came
    scores: dict[str, float]
    counts: dict[str, int]  # matched, glitches_unmatched, rows_unmatched, rows_left_out
    labels: pd.DataFrame  # one row for each label
    confusion: pd.DataFrame  # counts (labels, clusters)
    disagreements: pd.DataFrame  # one row for each glitch, the surest first


def evaluate(
    run: Run | str | Path,
    labels: str | Path,
    out: str | Path | None = None,
    *,
    column: str | None = None,
    tolerance: float = 0.5,
    confidence: float = 0.9,
    overwrite: bool = False,
) -> Evaluation:
    """Compare a run with the labels in a trigger file, and write the comparison if `out` is set.

    A row and a glitch match within `tolerance` seconds. A disagreement is listed if both sides have `confidence`.
    """
    if not (tolerance >= 0 and 0 <= confidence <= 1):
        raise GlitchclustError("the tolerance must be 0 s or more, and the confidence from 0 to 1")
    run = as_run(run)
    column, given, left_out = _read_labels(labels, column, run.detector)
    glitches, rows = match_times(run.assignments[["gps_time", "trigger_time"]].to_numpy(), given.label_time, tolerance)
    if not len(rows):
        raise GlitchclustError(
            f"{labels}: none of its {len(given)} labels ({describe_span(given.label_time)}) is within {tolerance:g} s "
            f"of one of the run's {len(run.assignments)} glitches ({describe_span(run.assignments.gps_time)})"
        )
    own = run.assignments.iloc[glitches][["gps_time", "cluster", "probability", "snr"]]
    pairs = own.reset_index(drop=True).join(given.iloc[rows].reset_index(drop=True))
    if (distinct := pairs.label.nunique()) > MAX_LABELS:
        raise GlitchclustError(f"{labels}: {column!r} holds {distinct:,} different labels; the limit is {MAX_LABELS:,}")
    confusion = confusion_table(pairs.label.to_numpy(), pairs.cluster.to_numpy())
    by_label = label_scores(confusion)
    counts = {
        "matched": len(pairs),
        "glitches_unmatched": len(run.assignments) - len(pairs),
        "rows_unmatched": len(given) - len(pairs),
        "rows_left_out": left_out,
    }
    overall, disagreements = scores(pairs.label, pairs.cluster, pairs.probability), _odd(pairs, confusion, confidence)
    result = Evaluation(column, overall, counts, by_label, _diagonal(confusion, by_label), disagreements)
    if out is not None:
        _save(result, Path(out).expanduser(), overwrite)
    return result


def _read_labels(path: str | Path, column: str | None, detector: str) -> tuple[str, pd.DataFrame, int]:
    """The label column's name, the labelled rows in order of time, and how many other rows there were."""
    triggers = read_triggers(path, detector or None)
    table = triggers.table
    if table.empty:
        raise GlitchclustError(f"{path}: it has no rows" + (f" of {detector}" if len(triggers.skipped) else ""))
    name = column if column in table else find_column(table, (column_key(column),) if column else LABEL_KEYS)
    if name is None:
        wanted = f"column {column!r}" if column else "label column"
        raise GlitchclustError(f"{path}: it has no {wanted}; choose with --column among {listing(map(str, table), 40)}")
    given = pd.DataFrame({"label": table[name].fillna("").astype(str), "label_time": table.gps_time})
    # A run's `probability` is that of its `cluster`, not of the labels that it carries along.
    if sure := find_column(table, ("probability",) if name == "cluster" else _CONFIDENCE_KEYS):
        given["label_confidence"] = pd.to_numeric(table[sure].astype(str).str.replace(",", "."), errors="coerce")
    given = given[given.label != ""]
    return name, given, len(table) + len(triggers.skipped) - len(given)


def match_times(own: np.ndarray, given: pd.Series | np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """Rows of `own` (n, times of each) and of the sorted `given` (m,), paired one to one, the closest first."""
    times = np.r_[np.inf, given, np.inf]  # so that candidates beyond either end are too far
    near = np.searchsorted(given, own)[..., None] + np.arange(-_CANDIDATES, _CANDIDATES)
    distance = np.abs(times[np.clip(near + 1, 0, len(times) - 1)] - own[..., None])
    close = np.isfinite(distance) & (distance <= tolerance + TIME_TOLERANCE)
    order = np.argsort(distance[close], kind="stable")
    partner, taken = [-1] * len(own), set()
    for row, candidate in zip(close.nonzero()[0][order].tolist(), near[close][order].tolist(), strict=True):
        if partner[row] < 0 and candidate not in taken:
            partner[row] = candidate
            taken.add(candidate)
    partners = np.array(partner, int)
    return np.flatnonzero(partners >= 0), partners[partners >= 0]


def _odd(pairs: pd.DataFrame, confusion: pd.DataFrame, confidence: float) -> pd.DataFrame:
    """The glitches whose label is not the commonest in their cluster, although neither side is in doubt."""
    table = pairs.assign(usual_label=pairs.cluster.map(confusion.idxmax()))
    alike = pairs.groupby(["label", "cluster"]).label.transform("size")
    sure = table.filter(["probability", "label_confidence"]).min(axis=1)
    odd = (alike < pairs.cluster.map(confusion.max())) & (sure >= confidence)
    return table.loc[sure[odd].sort_values(ascending=False, kind="stable").index].reset_index(drop=True)


def _diagonal(confusion: pd.DataFrame, by_label: pd.DataFrame) -> pd.DataFrame:
    """The table in the order that puts each label's matched cluster on the diagonal."""
    matched = by_label[by_label.cluster != ""]
    labels = dict.fromkeys([*matched.label, *by_label.label])
    clusters = dict.fromkeys([*matched.cluster, *confusion.sum().sort_values(ascending=False, kind="stable").index])
    return confusion.loc[list(labels), list(clusters)]


def _save(result: Evaluation, folder: Path, overwrite: bool) -> None:
    from glitchclust.report.confusion import plot_confusion

    cells = result.confusion.stack().reset_index(name="glitches")
    with staged(folder, SCORES, overwrite) as scratch:
        write_csv(pd.DataFrame([result.scores | result.counts]), scratch / SCORES)
        write_csv(result.labels, scratch / "labels.csv")
        write_csv(cells[cells.glitches > 0], scratch / "confusion.csv")
        write_csv(result.disagreements, scratch / "disagreements.csv")
        plot_confusion(result.confusion).figure.figure.savefig(scratch / "confusion.png", dpi=120)
