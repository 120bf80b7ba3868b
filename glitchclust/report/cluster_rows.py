"""What the page says of each cluster."""

from typing import Any

import numpy as np
import pandas as pd

from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.families.parts import is_named
from glitchclust.families.standing import Doubt
from glitchclust.report.family_charts import FamilyCharts
from glitchclust.report.overview import colours, has_classes, new_families
from glitchclust.report.ranking import Ranking
from glitchclust.report.scan_charts import scan_charts, scans_of
from glitchclust.report.timeline import hours_observed
from glitchclust.report.witness_wording import notes
from glitchclust.runs.run import Run
from glitchclust.runs.summary import described

MOST_LISTED = 1000  # rows of the table, besides those that the page links to
MOST_NAMED = 24  # families in one line of the first screen

Row = dict[Any, Any]


def cluster_rows(run: Run, families: list[FamilyCharts], ranking: Ranking) -> list[Row]:
    """The rows of `run.clusters`, with all else that the templates ask of each."""
    drawn = {family.group.name: family for family in families}
    members = pd.Series(run.cluster).groupby(run.cluster).indices
    news = run.news.groupby("family")["sentence"].agg(list)
    causes = notes(run.witnesses) if run.witnesses else []
    rows = _table(run).to_dict("records")
    for row in rows:
        name = row["name"]
        own = members.get(name, np.zeros(0, int))
        is_family = bool(len(own)) and name in run.prototypes
        has_section = name in drawn or name in (NOISE, UNKNOWN)
        row["charts"] = drawn.get(name)
        row["news"] = news.get(name, [])
        row["causes"] = [text for family, text in causes if family == name]
        row["recurrence"] = run.recurrences.get(name)
        row["gallery"] = _gallery(run, ranking.gallery(own)) if has_section else []
        row["doubt"] = _doubt(row) if is_family else None
        row["subfamilies"] = _subfamilies(run, own) if has_section and row["doubt"] and row["may_be_several"] else []
        row["unlike_any"] = is_family and has_classes(run) and not row["looks_like"]
    return rows


def first_screen(rows: list[Row]) -> dict[str, list[Row]]:
    """The families that are named there beside the news. A line names its first MOST_NAMED, and counts the rest."""
    return {
        "unlike_any": [row for row in rows if row["unlike_any"]],
        "new": [row for row in rows if row["new"] and not row["announced"]],
        "absent": sorted((row for row in rows if not row["size"]), key=lambda row: not row["named"]),
    }


def listed(rows: list[Row]) -> list[Row]:
    """The largest, and each that a link leads to."""
    linked = {row["name"] for line in first_screen(rows).values() for row in line[:MOST_NAMED]}
    linked |= {row["name"] for row in rows if row["gallery"] or row["news"]}
    linked |= {row["doubt"].may_belong_with for row in rows if row["gallery"] and row["doubt"]}
    return [row for row in rows if row["index"] < MOST_LISTED or row["name"] in linked]


def _table(run: Run) -> pd.DataFrame:
    """What older runs lack is blank."""
    seen = run.assignments.groupby("cluster").agg(
        first=("gps_time", "first"), last=("gps_time", "last"), episodes=("episode", "nunique")
    )
    table = run.clusters.join(seen, on="name").join(run.past, on="name").fillna({"episodes": 0})
    texts = table.reindex(columns=["kind", "looks_like", "standing"]).astype(object).fillna("")
    hours = hours_observed(run)
    return table.assign(
        **dict(texts.items()),
        classes=described(run.clusters, run.assignments)["looks_like"].fillna("") if has_classes(run) else "",
        index=np.arange(len(table)),
        colour=table["name"].map(colours(run)),
        named=table["name"].map(is_named),
        new=table["name"].isin(new_families(run)),
        announced=table["name"].isin(run.news["family"][run.news["kind"] == "new"]),
        share=table["size"] / max(len(run.cluster), 1),
        rate=table["size"] / hours,
        episode_rate=table["episodes"] / hours,
    )


def _doubt(row: Row) -> Doubt | None:
    """A run of format 1 recorded none."""
    return Doubt(row["may_be_several"], row["may_belong_with"]) if "may_be_several" in row else None


def _subfamilies(run: Run, members: np.ndarray) -> list[Row]:
    """The size and medians of each; none if the family was not cut."""
    subfamilies = run.assignments.iloc[members].groupby("subfamily")
    table = subfamilies[["snr", "peak_frequency", "duration"]].median().assign(size=subfamilies.size())
    return table.reset_index().to_dict("records") if len(table) > 1 else []


def _gallery(run: Run, reasons: dict[int, str]) -> list[Row]:
    rows = np.array(list(reasons), int)
    columns = (run.assignments[name].to_numpy()[rows].tolist() for name in ("gps_time", "snr", "probability"))
    return [
        {"row": row, "why": why, "chart": chart, "time": time, "snr": snr, "probability": probability}
        for (row, why), chart, time, snr, probability in zip(
            reasons.items(), scan_charts(scans_of(run, rows)), *columns, strict=True
        )
    ]
