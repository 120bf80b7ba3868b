"""What `show` finds out about one time, and the same in words."""

import json
import math
from dataclasses import asdict, dataclass, field
from typing import Any

import pandas as pd

from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.observe.matching import TOLERANCE
from glitchclust.report.axis import utc_text
from glitchclust.showing.judging import Fitness

SHARES = ["signal_share", "signal_share_in_time"]

_SINGLE_VALUES = [
    *("detector", "gps_time", "snr", "peak_frequency", "duration", "run", "row", "cluster", "probability"),
    *("looks_like", "looks_like_probability", "nearest_family", "typicality", "chance"),
    *("spared", "chirp_snr", "pulse_snr", *SHARES, "recorded"),
]
_RUNNERS_UP = 3
_FEWEST = 3  # members among which a rank is worth giving
_LEAST = 0.001  # probability that is written out
_WORDS = {UNKNOWN: "unknown (no known family)", NOISE: "noise (nothing stands out)"}
_NOTHING = "No short transient stands out there, so no family or likeness means much. A long or faint signal would not."


@dataclass(frozen=True)
class Signal:
    """A candidate's waveform, as far as the strain covers it."""

    snr: float
    start_time: float
    end_time: float


@dataclass(frozen=True, repr=False)
class Shown:
    """The attributes are described in docs/candidates.md."""

    time: float  # as asked for
    gps_time: float
    has_time: bool  # False for a snippet that came without
    detector: str
    run: str  # that holds the glitch, or whose families it was judged by; empty if none was given
    row: int | None  # of that run's assignments; None if it was measured from strain
    snr: float
    peak_frequency: float
    duration: float
    cluster: str
    probability: float
    looks_like: str  # a standard class, if its run names one
    looks_like_probability: float
    spared: bool
    chirp_snr: float
    pulse_snr: float
    signal: Signal | None
    signal_problem: str  # why one that was given could not be used
    signal_share: float
    signal_share_in_time: float
    runners_up: pd.Series
    fitness: Fitness | None
    chance: float
    recorded: bool  # whether the pictures are of the data, not of the stored fit
    notes: list[str]
    nearby: pd.DataFrame
    similar: pd.DataFrame
    pictures: dict[str, bytes]  # PNG files by name
    others: list["Shown"] = field(default_factory=list)  # the same time in further detectors
    left_out: dict[str, str] = field(default_factory=dict)  # why a detector is not among them

    def __repr__(self) -> str:
        return "\n\n".join("\n".join(one.sentences()) for one in (self, *self.others))

    def to_dict(self) -> dict[str, Any]:
        """What `glitch.json` holds. A number that is not known is None."""
        return {
            "time": self.time,
            "detectors": [one._facts() for one in (self, *self.others)],
            "left_out": self.left_out,
        }

    def _facts(self) -> dict[str, Any]:
        def records(table: pd.DataFrame) -> list[dict[str, Any]]:
            return json.loads(table.to_json(orient="records", double_precision=6))

        return records(pd.DataFrame([{name: getattr(self, name) for name in _SINGLE_VALUES}]))[0] | {
            "signal": self.signal and asdict(self.signal),
            "runners_up": self.runners_up.to_dict(),
            "nearby": records(self.nearby),
            "similar": records(self.similar),
            "sentences": self.sentences(),
        }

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
        """Of this detector."""
        missing = [f"{name} is left out: {reason}." for name, reason in self.left_out.items()]
        return [self._place(), *self._nature(), *self._signal(), *missing, *self.notes]

    def _nature(self) -> list[str]:
        if self.row is None and self.cluster == NOISE and not self.spared:
            return [_NOTHING]
        lines = [f"SNR {self.snr:.1f}, peak frequency {self.peak_frequency:.1f} Hz, duration {self.duration:.3g} s."]
        if self.spared:
            lines.append(
                f"A merger explains it better than a glitch does (SNR {self.chirp_snr:.1f} as a chirp, "
                f"{self.pulse_snr:.1f} as a pulse), so it is spared by export and subtract. "
                "That does not show it to be astrophysical."
            )
        if not self.run:
            return lines
        kind = "Family, if it is a glitch" if self.row is None or self.spared else "Family"
        lines.append(f"{kind}: {_WORDS.get(self.cluster, self.cluster)}, with probability {_share(self.probability)}.")
        if self.looks_like:
            sureness = f", with probability {_share(self.looks_like_probability)}" * (self.looks_like_probability >= 0)
            lines.append(f"Of the standard classes, it looks like {self.looks_like}{sureness}.")
        rivals = self.runners_up[~self.runners_up.index.isin(_WORDS) | (self.runners_up >= _LEAST)].head(_RUNNERS_UP)
        others = ", ".join(f"{_WORDS.get(str(name), name)} {_share(value)}" for name, value in rivals.items()) or "none"
        return [*lines, f"Runners-up, by its shape alone: {others}.", *self._fit()]

    def _signal(self) -> list[str]:
        if not self.signal:
            return [f"No track is drawn: {self.signal_problem}."] * bool(self.signal_problem)
        seconds = self.signal.end_time - self.signal.start_time
        lines = [f"The signal has SNR {self.signal.snr:.1f} in these data, over {seconds:.3g} s."]
        own = self.gps_time, self.signal_share, self.signal_share_in_time
        for time, share, in_time in sorted([own, *map(tuple, self.nearby[["gps_time", *SHARES]].to_numpy())]):
            if max(share, in_time) >= _LEAST / 2:
                lines.append(
                    f"{share:.1%} of its SNR² lies under the glitch at GPS {time:.3f}, "
                    f"and {in_time:.1%} in the time that its veto would take."
                )
        return lines if len(lines) > 1 else [*lines, "No glitch lies over it."]

    def _place(self) -> str:
        when = f"GPS {self.gps_time:.3f} ({utc_text(self.gps_time)} UTC)"
        where = f"{self.detector} at {when}" if self.detector else when
        if abs(offset := self.gps_time - self.time) >= 0.01:
            where += f", {abs(offset):.2f} s {'after' if offset > 0 else 'before'} the time given"
        if not self.run:
            return f"{where}: measured from the strain."
        if self.row is None:
            return f"{where}: in no run, so measured from the strain, and compared with the families of run {self.run}."
        return (
            f"{where if self.has_time else f'Snippet at the placeholder time {self.gps_time:.3f}'}: in run {self.run}."
        )

    def _fit(self) -> list[str]:
        if self.fitness is None:
            return ["The run has no families to compare it with."]
        family = self.fitness.family
        odder = self.fitness.odder
        compared = self.fitness.compared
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
    if probability < _LEAST:
        return f"< {_LEAST}"
    return f"> {1 - _LEAST}" if probability > 1 - _LEAST else f"{probability:.3f}"
