"""A run compared with labels from elsewhere."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from glitchclust.base.csv_out import write_csv
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.folders import staged
from glitchclust.base.gpstime import describe_span
from glitchclust.inputs.tables.labels import read_labels
from glitchclust.observe.matching import TOLERANCE, match_glitches
from glitchclust.runs.outdated import basis
from glitchclust.runs.run import Run
from glitchclust.runs.store import as_run, unchanging
from glitchclust.scoring import confusion_table, label_scores, scores
from glitchclust.simulate.standard import STANDARD

__all__ = ["Evaluation", "evaluate", "scores"]

SCORES = "scores.csv"
MAX_LABELS = 1000


@dataclass(frozen=True)
class Evaluation:
    """The columns of its tables are listed in docs/families.md."""

    column: str  # from which the labels came
    scores: dict[str, float]
    counts: dict[str, int]  # matched, glitches_unmatched, rows_unmatched, rows_left_out
    labels: pd.DataFrame  # one row for each label
    confusion: pd.DataFrame  # counts (labels, clusters)
    disagreements: pd.DataFrame  # one row for each glitch, the surest first


def evaluate(
    run: Run | str | Path,
    labels: Any,
    out: str | Path | None = None,
    *,
    column: str | None = None,
    tolerance: float | None = None,
    confidence: float = 0.9,
    overwrite: bool = False,
) -> Evaluation:
    """Compare a run with labels, and write the comparison if `out` is set.

    `labels` is trigger files, a DataFrame, an EventTable, a dict of time to label, or (time, label) pairs. A row and
    a glitch match within `tolerance` seconds; by default, within 0.5 s or within the glitch's train. A disagreement
    is listed if both sides have `confidence`.
    """
    if not ((tolerance is None or tolerance >= 0) and 0 <= confidence <= 1):
        raise GlitchclustError("the tolerance must be 0 s or more, and the confidence from 0 to 1")
    with unchanging(run, out):
        run = as_run(run)
        result = _compare(run, labels, column, tolerance, confidence)
        if out is not None:
            _save(result, run, Path(out), overwrite)
    return result


def _compare(run: Run, labels: Any, column: str | None, tolerance: float | None, confidence: float) -> Evaluation:
    read, source = read_labels(labels, column, run.detector), labels if isinstance(labels, str | Path) else "the labels"
    column, seconds = str(read.attrs["column"]), TOLERANCE if tolerance is None else tolerance
    given = pd.DataFrame({"label": read.label, "label_time": read.gps_time})
    if read.confidence.notna().any():
        given["label_confidence"] = read.confidence
    given = given.drop_duplicates(["label", "label_time"], ignore_index=True)
    glitches, rows = match_glitches(given.label_time.to_numpy(), run.glitches, seconds, trains=tolerance is None)
    if not len(rows):
        raise GlitchclustError(
            f"{source}: none of its {len(given)} labels ({describe_span(given.label_time)}) is within {seconds:g} s "
            f"of one of the run's {len(run.assignments)} glitches ({describe_span(run.assignments.gps_time)})"
        )
    own = run.assignments.iloc[glitches].filter(["gps_time", "cluster", "probability", "snr", "looks_like"])
    pairs = own.reset_index(drop=True).join(given.iloc[rows].reset_index(drop=True))
    if (distinct := pairs.label.nunique()) > MAX_LABELS:
        raise GlitchclustError(f"{source}: {column!r} holds {distinct:,} different labels; the limit is {MAX_LABELS:,}")
    confusion = confusion_table(pairs.label.to_numpy(), pairs.cluster.to_numpy())
    by_label = label_scores(confusion)
    counts = {
        "matched": len(pairs),
        "glitches_unmatched": len(run.assignments) - len(pairs),
        "rows_unmatched": len(given) - len(pairs),
        "rows_left_out": read.attrs["left_out"] + len(read) - len(given),
    }
    overall = scores(pairs.label, pairs.cluster, pairs.probability)
    disagreements = _odd(pairs, confusion, confidence)
    if "looks_like" in pairs:
        agrees = _agreement_by_name(pairs.label, pairs.looks_like)
        overall["names_wrong"] = 1 - float(agrees.mean())
        by_label["named"] = by_label["label"].map(agrees.groupby(pairs.label).mean())
    return Evaluation(column, overall, counts, by_label, _diagonal(confusion, by_label), disagreements)


def _agreement_by_name(label: pd.Series, looks_like: pd.Series) -> pd.Series:
    """1 where a glitch looks like its label, however that is spelt, and 0 where not. NaN if it is no standard class."""
    folded = label.map(_folded)
    agrees = (looks_like.map(_folded) == folded).astype(float)
    return agrees.where(folded.isin([*map(_folded, STANDARD), ""]))


def _folded(name: str) -> str:
    letters = "".join(filter(str.isalnum, name.casefold()))
    return "" if letters == "noneoftheabove" else letters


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


def _save(result: Evaluation, run: Run, folder: Path, overwrite: bool) -> None:
    from glitchclust.report.confusion import plot_confusion

    cells = result.confusion.stack().reset_index(name="glitches")
    with staged(folder, SCORES, overwrite, made_from=basis(run)) as scratch:
        write_csv(pd.DataFrame([result.scores | result.counts]), scratch / SCORES)
        write_csv(result.labels, scratch / "labels.csv")
        write_csv(cells[cells.glitches > 0], scratch / "confusion.csv")
        write_csv(result.disagreements, scratch / "disagreements.csv")
        plot_confusion(result.confusion).figure.figure.savefig(scratch / "confusion.png", dpi=120)
