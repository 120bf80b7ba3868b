"""What `show` finds out about one time, and the same in words."""

import math
from dataclasses import dataclass

import pandas as pd

from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.observe.matching import TOLERANCE
from glitchclust.report.axis import utc_text
from glitchclust.showing.judging import Fitness

_RUNNERS_UP = 3
_FEWEST = 3  # members among which a rank is worth giving
_LEAST = 0.001  # probability that is written out
_WORDS = {UNKNOWN: "unknown (no known family)", NOISE: "noise (nothing stands out)"}
_NOTHING = "No short transient stands out there, so no family or likeness means much. A long or faint signal would not."


@dataclass(frozen=True, repr=False)
class Shown:
    """The attributes are described in docs/show.md."""

    time: float  # as asked for
    gps_time: float
    has_time: bool  # False for a snippet that came without
    detector: str
    run: str  # that holds the glitch, or whose families it was judged by
    row: int | None  # of that run's assignments; None if it was measured from strain
    snr: float
    peak_frequency: float
    duration: float
    cluster: str
    probability: float
    runners_up: pd.Series
    fitness: Fitness | None
    chance: float
    recorded: bool  # whether the pictures are of the data, not of the stored fit
    notes: list[str]
    nearby: pd.DataFrame
    similar: pd.DataFrame
    pictures: dict[str, bytes]  # PNG files by name

    def __repr__(self) -> str:
        return "\n".join(self.sentences())

    def _repr_png_(self) -> bytes:
        return next(iter(self.pictures.values()))

    @property
    def nearest_family(self) -> str | None:
        return self.fitness.family if self.fitness else None

    @property
    def typicality(self) -> float:
        """The share of the nearest family's members that are less typical of it."""
        return self.fitness.odder / self.fitness.compared if self.fitness else math.nan

    def sentences(self) -> list[str]:
        rivals = self.runners_up[~self.runners_up.index.isin(_WORDS) | (self.runners_up >= _LEAST)].head(_RUNNERS_UP)
        others = ", ".join(f"{_WORDS.get(str(name), name)} {_share(value)}" for name, value in rivals.items()) or "none"
        measures = f"SNR {self.snr:.1f}, peak frequency {self.peak_frequency:.1f} Hz, duration {self.duration:.3g} s."
        if self.row is None and self.cluster == NOISE:
            return [self._place(), _NOTHING, *self.notes]
        kind = "Family, if it is a glitch" if self.row is None else "Family"
        return [
            self._place(),
            measures,
            f"{kind}: {_WORDS.get(self.cluster, self.cluster)}, with probability {_share(self.probability)}.",
            f"Runners-up, by its shape alone: {others}.",
            *self._fit(),
            *self.notes,
        ]

    def _place(self) -> str:
        when = f"GPS {self.gps_time:.3f} ({utc_text(self.gps_time)} UTC)"
        where = f"{self.detector} at {when}" if self.detector else when
        if abs(offset := self.gps_time - self.time) >= 0.01:
            where += f", {abs(offset):.2f} s {'after' if offset > 0 else 'before'} the time given"
        if self.row is None:
            return f"{where}: in no run, so measured from the strain, and compared with the families of run {self.run}."
        return (
            f"{where if self.has_time else f'Snippet at the placeholder time {self.gps_time:.3f}'}: in run {self.run}."
        )

    def _fit(self) -> list[str]:
        if self.fitness is None:
            return ["The run has no families to compare it with."]
        family, odder, compared = self.fitness.family, self.fitness.odder, self.fitness.compared
        rank = f"more typical than {odder} of" if odder else "no more typical than any of"
        fit = f"It is {rank} the {compared} members of {family} that it was compared with."
        if compared < _FEWEST:
            fit = f"{family} has too few members to say how typical of it this is."
        lines = [fit if self.row is not None and family == self.cluster else f"Nearest family: {family}. {fit}"]
        if self.row is not None:
            return lines
        chance = f"{self.chance:.2g}" if self.chance >= 0 else "not known, as these runs give no rate for it here"
        return [*lines, f"The chance that one of {family} falls within {TOLERANCE} s of a time by accident: {chance}."]


def _share(probability: float) -> str:
    return (
        f"< {_LEAST}"
        if probability < _LEAST
        else f"> {1 - _LEAST}"
        if probability > 1 - _LEAST
        else f"{probability:.3f}"
    )
