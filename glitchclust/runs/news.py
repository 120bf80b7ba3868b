"""A run's news as the table of news.csv, in plain sentences. Each begins with its family's name, if it has one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from glitchclust.base.gpstime import to_utc
from glitchclust.families.digest import BAND_CENTRES
from glitchclust.families.recent import Recent
from glitchclust.runs.judging import DETECTOR, Item, Verdict

COLUMNS = {"family": str, "kind": str, "now": float, "before": float, "p_value": float, "sentence": str}

_MEDIANS = {"peak_frequency": ("peak frequency", " Hz"), "duration": ("duration", " s"), "snr": ("SNR", "")}
_NAMES_LISTED = 5


@dataclass(frozen=True)
class Families:
    """What the sentences say of each row, beyond its figures."""

    names: list[str]
    first_seen: np.ndarray
    looks_like: list[str | None]  # empty if like nothing known; None if the run does not say


def news_rows(verdict: Verdict, families: Families) -> list[tuple]:
    """Of COLUMNS, for each of the items."""
    wording = _Wording(verdict.recent, families)
    names = [*families.names, ""]
    return [
        (names[item.row], item.kind, item.now, item.before, item.chance, wording.sentence(item))
        for item in verdict.items
    ]


def news_table(rows: list[tuple]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)


def _number(value: float, figures: int = 3) -> str:
    if value >= 10 ** (figures - 1):
        return f"{value:,.0f}"
    return np.format_float_positional(value, figures, unique=False, fractional=False, trim="-")


def _glitches(count: float) -> str:
    return "1 glitch" if count == 1 else f"{count:,.0f} glitches"


def _utc(gps: float) -> str:
    return str(to_utc(gps))[:19].replace("T", " ")


@dataclass(frozen=True)
class _Wording:
    recent: Recent
    families: Families

    def sentence(self, item: Item) -> str:
        if item.row == DETECTOR:
            return self._all_rates(item) if item.stretch is None else self._noise(item, item.stretch)
        if item.stretch is not None:
            words = self._peak(item, item.stretch)
        else:
            words = {"new": self._new, "drift": self._drift, "periodic": self._period}.get(item.kind, self._rate)(item)
        return f"{self.families.names[item.row]} {words}"

    def _new(self, item: Item) -> str:
        today = self.recent.figures[item.row, -1]
        first_seen = self.families.first_seen[item.row]
        looks_like = self.families.looks_like[item.row]
        pitch = f" near {_number(today['median'][0])} Hz" if today["median"][0] > 0 else ""
        seen = f", first seen at {_utc(first_seen)} UTC" if first_seen > 0 else ""
        looks = "" if looks_like is None else f" It looks like {looks_like or 'nothing known'}."
        earlier = np.nansum(self.recent.figures["count"][item.row, :-1])
        more = f", after {earlier:,.0f} in the runs before" if earlier else ""
        return f"is a new family{seen}: {_glitches(today['count'])}{pitch} in this run{more}.{looks}"

    def _rate(self, item: Item) -> str:
        before = f"against {_number(item.before)}"
        if item.kind == "absent":
            return f"did not appear, {before} glitches an hour {self._then(item, item.row)}.{self._since(item)}"
        verb = "rose" if item.kind == "rise" else "fell"
        return (
            f"{verb} to {_number(item.now)} glitches an hour, {before} {self._then(item, item.row)}.{self._since(item)}"
        )

    def _peak(self, item: Item, stretch: np.ndarray) -> str:
        start = _utc(np.floor(stretch[0]))
        end = _utc(np.ceil(stretch[1])).removeprefix(start[:11])
        total = self.recent.figures["count"][item.row, -1]
        what = {"storm": "came in a storm", "rise": "rose during the run", "fall": "fell during the run"}[item.kind]
        words = f"{what}: {item.glitches:,} of its {_glitches(total)} came from {start} to {end} UTC."
        if item.quoted is None:
            return words
        rates = f"{_number(item.now)} an hour, against {_number(item.before)}"
        return f"{words} Over the run that makes {rates} {self._then(item, item.row)}."

    def _drift(self, item: Item) -> str:
        measure, unit = _MEDIANS[item.measure]
        now = f"{'rose' if item.now > item.before else 'fell'} to {_number(item.now)}{unit}"
        before = f"{_number(item.before)}{unit} {self._then(item, item.row)}"
        return f"has drifted: its median {measure} {now}, against {before}."

    def _period(self, item: Item) -> str:
        return f"is periodic: it recurs every {_number(item.now, 4)} s."

    def _all_rates(self, item: Item) -> str:
        what, verb = ("busier", "rose") if item.kind == "rise" else ("quieter", "fell")
        rates = f"{_number(item.now)} glitches an hour, against {_number(item.before)} {self._then(item, item.example)}"
        return (
            f"The whole detector was {what}: {len(item.families)} families {verb} together."
            f" For one, {self.families.names[item.example]} had {rates}.{self._since(item)}"
        )

    def _noise(self, item: Item, stretch: np.ndarray) -> str:
        low, high = (_number(hz, 2) for hz in stretch)
        words = (
            f"The detector's noise {'rose' if item.now > item.before else 'fell'} between {low} and {high} Hz."
            f" At {_number(BAND_CENTRES[item.example])} Hz its ASD is {item.now:.3g},"
            f" against {item.before:.3g} {self._then(item, None)}."
        )
        if not item.families:
            return words
        today = self.recent.figures[:, -1]
        largest = sorted(item.families, key=lambda row: (-today["count"][row], today["name"][row]))
        names = ", ".join(self.families.names[row] for row in largest[:_NAMES_LISTED])
        others = " and others" * (len(largest) > _NAMES_LISTED)
        return f"{words} That can change the SNR and shape of {names}{others}."

    def _then(self, item: Item, row: int | None) -> str:
        """Where to find the earlier figure: the run, and the family's name in it if that was another."""
        assert item.quoted is not None
        name = "" if row is None else self.recent.figures["name"][row, item.quoted]
        called = f", as {name}" if row is not None and name not in ("", self.families.names[row]) else ""
        return f"in {'a typical' if item.typical else 'an'} earlier run ({self._date(item.quoted)}{called})"

    def _since(self, item: Item) -> str:
        return f" This began on {self._date(item.first)}." if item.first < len(self.recent.seconds) - 1 else ""

    def _date(self, run: int) -> str:
        """On which a run began, with the time if others began then too."""
        days = to_utc(self.recent.spans[:, 0]).astype("datetime64[D]")
        return _utc(self.recent.spans[run, 0])[: 10 if np.sum(days == days[run]) == 1 else 16]
