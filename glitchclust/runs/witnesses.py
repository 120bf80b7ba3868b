"""The findings of all searches of auxiliary channels, under the names that the families have today.

docs/witnesses.md lists the tables' columns.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np
import pandas as pd

from glitchclust.base import intervals
from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.runs.summary import html_paragraphs, html_table, titled
from glitchclust.runs.witness_searches import (
    CAUSE_COLUMNS,
    CHANNEL_COLUMNS,
    COINCIDENCE_COLUMNS,
    FRINGE_COLUMNS,
    TREND_COLUMNS,
    WITNESS,
    AuxSearch,
    Coincidence,
    Dependence,
    Finding,
    Fringe,
    MotionSearch,
    Search,
    TrendSearch,
)

TABLE = "witnesses.csv"

_SHOWN = [
    *("family", "channel", "verdict", "lag", "window", "harmonic", "comes_at", "correlation"),
    *("share", "chance_share", "time_share", "p_value", "note", "changed"),
]
_SHOWN_FREQUENCY = ["family", "channel", "frequency_shape", "frequency_correlation", "frequency_p_value", "changed"]

_Finding = TypeVar("_Finding", bound=Finding)


class HeldOut(NamedTuple):
    """How a veto does at times that had no part in choosing it."""

    efficiency: float  # the share of the members that it vetoes, of those at which it is known
    dead_time: float
    dead_share: float


@dataclass(frozen=True)
class Veto:
    """A witness's flag. The arrays are segments (n, 2)."""

    active: np.ndarray
    known: np.ndarray  # live times at which the channel has data
    held_out: np.ndarray | None  # in each fold of the time, what the other folds would veto; format 2 did not keep it

    def padded(self, seconds: float) -> "Veto":
        def widened(segments: np.ndarray) -> np.ndarray:
            return intervals.intersect((segments + [-seconds, seconds]).round(6), self.known)

        return Veto(widened(self.active), self.known, None if self.held_out is None else widened(self.held_out))

    def held_out_figures(self, times: np.ndarray) -> HeldOut:
        """For a family whose members have these times."""
        if self.held_out is None:
            return HeldOut(np.nan, np.nan, np.nan)
        covered = intervals.contains(self.known, times).sum()
        efficiency = intervals.contains(self.held_out, times).sum() / covered if covered else np.nan
        dead_time = float(np.diff(self.held_out).sum())
        return HeldOut(float(efficiency), dead_time, dead_time / float(np.diff(self.known).sum()))


def union(vetoes: Iterable[Veto]) -> Veto:
    """The flag that is active wherever any of them is."""
    vetoes = list(vetoes)
    held_out = [veto.held_out for veto in vetoes if veto.held_out is not None]
    return Veto(
        intervals.coalesce(np.vstack([veto.active for veto in vetoes])),
        intervals.coalesce(np.vstack([veto.known for veto in vetoes])),
        intervals.coalesce(np.vstack(held_out)) if len(held_out) == len(vetoes) else None,
    )


def members_by_family(labels: np.ndarray) -> dict[str, np.ndarray]:
    """The rows of each family, the largest first."""
    groups = pd.Series(labels).groupby(labels).indices
    by_size = sorted(groups.items(), key=lambda group: -len(group[1]))
    return {str(name): rows for name, rows in by_size if name not in (NOISE, UNKNOWN, "")}


@dataclass(frozen=True, repr=False)
class Witnesses:
    """The latest search of each kind. An edit of the families changes only `members`, so no finding is lost."""

    members: dict[str, np.ndarray]  # of each family today, as rows of the run or the table
    unsafe: list[str]  # names and globs, which hold for later searches too
    aux: AuxSearch | None = None
    slow: TrendSearch | None = None
    motion: MotionSearch | None = None

    def __repr__(self) -> str:
        counts = {
            "witnesses": self.aux and (self.table["verdict"] == WITNESS).sum(),
            "related slow channels": self.slow and self.trends["related"].sum(),
            "fringes": self.motion and len(self.fringe_matches),
        }
        found = "".join(f", {what}: {count}" for what, count in counts.items() if count is not None)
        return f"<Witnesses of {len(self.members)} families{found}>"

    def _repr_html_(self) -> str:
        trends = self.trends
        tables = {
            "Witnesses and echoes:": self.table.filter(_SHOWN),
            "Scattered light:": self.fringes.filter(_SHOWN),
            "Rates that depend on a slow channel:": trends[trends["related"].astype(bool)].filter(_SHOWN),
            "Frequencies that follow one:": trends[trends["frequency_related"].astype(bool)].filter(_SHOWN_FREQUENCY),
        }
        parts = [html_paragraphs([title]) + html_table(table) for title, table in tables.items() if len(table)]
        return titled(repr(self).strip("<>"), *parts)

    @cached_property
    def coincidences(self) -> list[Coincidence]:
        """By family: its witnesses, strongest first, then its echoes."""
        found = self._today(self.aux, self.aux.coincidences) if self.aux else []
        order = {name: at for at, name in enumerate(self.members)}
        return sorted(found, key=lambda one: (order[one.family], *one.rank))

    @cached_property
    def dependences(self) -> list[Dependence]:
        return self._today(self.slow, self.slow.dependences) if self.slow else []

    @cached_property
    def fringe_matches(self) -> list[Fringe]:
        return self._today(self.motion, self.motion.fringes) if self.motion else []

    @property
    def table(self) -> pd.DataFrame:
        """A row for each witness or echo of each family."""
        return _tabled(self.coincidences, COINCIDENCE_COLUMNS)

    @property
    def causes(self) -> pd.DataFrame:
        """A row for each pair of witnesses that see different members of a family."""
        return self._table_today(self.aux, self.aux.causes) if self.aux else _tabled([], CAUSE_COLUMNS)

    @property
    def trends(self) -> pd.DataFrame:
        """A row for each family and slow channel."""
        return self._table_today(self.slow, self.slow.trends) if self.slow else _tabled([], TREND_COLUMNS)

    @property
    def fringes(self) -> pd.DataFrame:
        """A row for each family, optic and harmonic whose fringe the members follow."""
        table = _tabled(self.fringe_matches, FRINGE_COLUMNS)
        return table.assign(harmonic=table["harmonic"].astype("Int64").mask(table["harmonic"] == 0))

    @property
    def channels(self) -> pd.DataFrame:
        """A row for each channel, and for each file that could not be read."""
        rows = [row for search in self.searches for row in search.channels.itertuples(index=False)]
        return pd.DataFrame(rows, columns=CHANNEL_COLUMNS)

    @property
    def searches(self) -> list[Search]:
        return [search for search in (self.aux, self.slow, self.motion) if search]

    @property
    def files(self) -> dict[str, pd.DataFrame]:
        """The tables, by the name of their file."""
        return {
            TABLE: self.table,
            "witness_causes.csv": self.causes,
            "witness_trends.csv": self.trends,
            "witness_fringes.csv": self.fringes,
            "witness_channels.csv": self.channels,
        }

    @property
    def vetoes(self) -> dict[str, dict[str, Veto]]:
        """By family and channel, the strongest first. Echoes have none."""
        vetoes: dict[str, dict[str, Veto]] = {}
        for one in self.coincidences:
            if one.verdict == WITNESS:
                own = vetoes.setdefault(one.family, {})
                veto = Veto(one.vetoes, one.known, one.held_out)
                # A channel comes twice if it witnessed two families that have since been merged.
                own[one.channel] = union([own[one.channel], veto]) if one.channel in own else veto
        return vetoes

    @property
    def changed(self) -> list[str]:
        """The families that some search did not meet with the members that they have today."""
        searched = [{rows.tobytes() for rows in search.members.values()} for search in self.searches]
        return [name for name, rows in self.members.items() if any(rows.tobytes() not in met for met in searched)]

    def carried(self, before: np.ndarray, after: np.ndarray) -> "Witnesses":
        """Once the glitches have moved from the clusters `before` to those `after`."""
        return self if np.array_equal(before, after) else replace(self, members=members_by_family(after))

    @cached_property
    def _family_of_row(self) -> pd.Series:
        names = np.repeat(np.array(list(self.members), object), [len(rows) for rows in self.members.values()])
        return pd.Series(names, np.concatenate([np.zeros(0, int), *self.members.values()]))

    def _heir(self, rows: np.ndarray, searched: np.ndarray) -> tuple[str, int] | None:
        """Today's family of most of the `rows`, and by how many glitches it differs from the `searched` family."""
        counts = self._family_of_row.reindex(rows).value_counts()
        if counts.empty:
            return None
        name = str(counts.index[0])
        return name, len(np.setxor1d(searched, self.members[name], assume_unique=True))

    def _today(self, search: Search, findings: list[_Finding]) -> list[_Finding]:
        """Each finding goes with the glitches that it explains, and lapses if all of those were dropped."""
        heirs = [(one, self._heir(one.rows, search.members[one.family])) for one in findings]
        return [replace(one, family=heir[0], changed=heir[1]) for one, heir in heirs if heir]

    def _table_today(self, search: Search, table: pd.DataFrame) -> pd.DataFrame:
        """Each row goes with most of its family."""
        searched = {name: search.members[name] for name in table["family"].unique()}
        heirs = {name: heir for name, rows in searched.items() if (heir := self._heir(rows, rows))}
        table = table[table["family"].isin(heirs)].reset_index(drop=True)
        return table.assign(
            family=[heirs[name][0] for name in table["family"]], changed=[heirs[name][1] for name in table["family"]]
        )


def _tabled(findings: Iterable[Finding], columns: list[str]) -> pd.DataFrame:
    columns = [*columns, "changed"]
    return pd.DataFrame([[getattr(one, column) for column in columns] for one in findings], columns=columns)
