"""What a search of auxiliary channels found, as it is kept with a run. docs/witnesses.md lists the columns."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from glitchclust.base import intervals

WITNESS, ECHO = "witness", "echo"
TABLE = "witnesses.csv"
TRIGGERS, SERIES, TREND = "triggers", "time series", "trend"  # the kinds of channel

TABLE_COLUMNS = [
    *("verdict", "lag", "window", "snr_threshold", "share", "dead_time", "p_value"),
    *("seen", "covered", "chance_share", "dead_share", "note"),
]
CAUSE_COLUMNS = [
    "channel",
    "other_channel",
    "only",
    "other_only",
    "both",
    "feature",
    "median",
    "other_median",
    "p_value",
]
CHANNEL_COLUMNS = ["channel", "kind", "count", "covered_time", "problem"]
TREND_COLUMNS = ["channel", "related", "correlation", "p_value", "bins", "independent_bins", "bin_seconds"]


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


@dataclass(frozen=True)
class Sighting:
    """One channel's coincidence with one family."""

    verdict: str
    lag: float
    window: float
    snr_threshold: float
    p_value: float
    seen: int
    covered: int
    chance_share: float
    dead_time: float
    dead_share: float
    note: str
    lag_edges: np.ndarray  # (bins + 1,)
    lag_counts: np.ndarray  # (bins,) members with a trigger at each lag
    vetoes: np.ndarray  # (segments, 2); none for an echo
    known: np.ndarray  # (segments, 2) live times at which the channel has data
    held_out: np.ndarray | None

    @property
    def share(self) -> float:
        return self.seen / self.covered


@dataclass(frozen=True)
class FamilyFindings:
    sightings: dict[str, Sighting]  # by channel: witnesses, strongest first, then echoes
    causes: pd.DataFrame  # pairs of witnesses that see different members
    trends: pd.DataFrame  # a row for each slow channel


@dataclass(frozen=True, repr=False)
class Witnesses:
    """The findings for each family that was searched, and what became of each channel."""

    families: dict[str, FamilyFindings]
    channels: pd.DataFrame  # a row for each, and for each file that could not be read

    def __repr__(self) -> str:
        return f"<Witnesses: {(self.table.verdict == WITNESS).sum()} for {len(self.families)} families>"

    @property
    def table(self) -> pd.DataFrame:
        """A row for each witness or echo of each family."""
        rows = [
            (family, channel, *(getattr(sighting, column) for column in TABLE_COLUMNS))
            for family, findings in self.families.items()
            for channel, sighting in findings.sightings.items()
        ]
        return pd.DataFrame(rows, columns=["family", "channel", *TABLE_COLUMNS])

    @property
    def causes(self) -> pd.DataFrame:
        """A row for each pair of witnesses that see different members of a family."""
        return _by_family({name: found.causes for name, found in self.families.items()}, CAUSE_COLUMNS)

    @property
    def trends(self) -> pd.DataFrame:
        """A row for each family and slow channel."""
        return _by_family({name: found.trends for name, found in self.families.items()}, TREND_COLUMNS)

    @property
    def vetoes(self) -> dict[str, dict[str, Veto]]:
        """By family and channel, the strongest first. Echoes have none."""
        vetoes: dict[str, dict[str, Veto]] = {}
        for family, findings in self.families.items():
            for channel, one in findings.sightings.items():
                if one.verdict == WITNESS:
                    vetoes.setdefault(family, {})[channel] = Veto(one.vetoes, one.known, one.held_out)
        return vetoes

    @property
    def files(self) -> dict[str, pd.DataFrame]:
        """The tables, by the name of their file."""
        return {
            TABLE: self.table,
            "witness_causes.csv": self.causes,
            "witness_trends.csv": self.trends,
            "witness_channels.csv": self.channels,
        }

    def carried(self, before: np.ndarray, after: np.ndarray) -> "Witnesses":
        """What still holds once the glitches' clusters have changed: the findings of families with the same members."""
        moves = pd.DataFrame({"old": before, "new": after}).drop_duplicates()
        whole = moves[~moves.old.duplicated(keep=False) & ~moves.new.duplicated(keep=False)]
        names = dict(zip(whole.old, whole.new, strict=True))
        return replace(self, families={names[old]: found for old, found in self.families.items() if old in names})

    def with_trends_of(self, other: "Witnesses") -> "Witnesses":
        """These sightings, and the trends that another search found for the same families."""
        families = {name: replace(found, trends=other.families[name].trends) for name, found in self.families.items()}
        parts = self.channels[self.channels["kind"] != TREND], other.channels[other.channels["kind"] == TREND]
        return Witnesses(families, pd.concat(parts, ignore_index=True))


def _by_family(tables: dict[str, pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    rows = [(name, *row) for name, table in tables.items() for row in table[columns].itertuples(index=False)]
    return pd.DataFrame(rows, columns=["family", *columns])
