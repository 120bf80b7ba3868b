"""What each kind of search of auxiliary channels found, for the families as they were then."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

WITNESS = "witness"
ECHO = "echo"

# The kinds of channel
TRIGGERS = "triggers"
SERIES = "time series"
STEPS = "steps"
TREND = "trend"
MOTION = "motion"

# The shapes of a dependence on a slow channel
RISES = "rises"
FALLS = "falls"
PEAKS = "peaks"
DIPS = "dips"

COINCIDENCE_COLUMNS = [
    *("family", "channel", "verdict", "lag", "window", "snr_threshold", "share", "dead_time", "p_value"),
    *("seen", "covered", "chance_share", "dead_share", "note", "held_out_efficiency", "held_out_dead_share"),
]
CAUSE_COLUMNS = [
    *("family", "channel", "other_channel", "only", "other_only", "both"),
    *("feature", "median", "other_median", "p_value"),
]
TREND_COLUMNS = [
    *("family", "channel", "related", "correlation", "p_value", "bins", "independent_bins", "bin_seconds"),
    *("shape", "comes_at", "low", "high", "share", "time_share"),
    *("frequency_related", "frequency_shape", "frequency_correlation", "frequency_p_value"),
]
FRINGE_COLUMNS = [
    *("family", "channel", "harmonic", "share", "chance_share", "p_value"),
    *("scale", "tolerance", "matched", "covered", "note"),
]
CHANNEL_COLUMNS = ["channel", "kind", "count", "covered_time", "problem"]


@dataclass(frozen=True)
class Finding:
    """One channel's bearing on one family."""

    family: str
    channel: str
    rows: np.ndarray  # the glitches that it explains, as rows of the run or the table
    changed: int = field(default=0, kw_only=True)  # glitches that have joined or left the family since the search


@dataclass(frozen=True)
class Coincidence(Finding):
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
    held_out_efficiency: float
    held_out_dead_share: float
    note: str
    lag_edges: np.ndarray  # (bins + 1,)
    lag_counts: np.ndarray  # (bins,) members with a trigger at each lag
    vetoes: np.ndarray  # (segments, 2); none for an echo
    known: np.ndarray  # (segments, 2) live times at which the channel has data
    held_out: np.ndarray | None  # (segments, 2) the vetoes of cross-validation

    @property
    def share(self) -> float:
        return self.seen / self.covered

    @property
    def rank(self) -> tuple[bool, float, float]:
        """Sorts witnesses before echoes, and each the strongest first."""
        return self.verdict != WITNESS, self.p_value, -self.share

    def as_echo(self, reason: str) -> "Coincidence":
        return replace(
            self,
            verdict=ECHO,
            note=reason,
            vetoes=self.vetoes[:0],
            held_out=None,
            held_out_efficiency=np.nan,
            held_out_dead_share=np.nan,
        )


@dataclass(frozen=True)
class Dependence(Finding):
    """What is drawn of a family against a slow channel. Either half is empty if it shows nothing."""

    unit: str
    edges: np.ndarray  # (bins + 1,) of the channel's values
    rates: np.ndarray  # (bins,) glitches an hour
    ranges: np.ndarray  # (ranges, 2) of the values at which the family comes
    values: np.ndarray  # (points,) of the channel, at the times of some members
    frequencies: np.ndarray  # (points,) their peak frequencies


@dataclass(frozen=True)
class Arch:
    """One member's Q-scan, and the fringe that an optic's motion predicts for it."""

    time: float
    view: np.ndarray  # (4,) as `scan_views` gives it
    levels: np.ndarray  # as `scan_levels` gives them
    offsets: np.ndarray  # (points,) seconds from `time`
    fringe: np.ndarray  # (points,) Hz


@dataclass(frozen=True)
class Fringe(Finding):
    harmonic: int  # 0 if the scale is none
    scale: float  # of the members' peak frequencies to 2 |v| / wavelength
    tolerance: float
    p_value: float
    covered: int
    chance_share: float
    note: str
    predicted: np.ndarray  # (points,) Hz, for some of the members
    observed: np.ndarray  # (points,) their peak frequencies
    arches: list[Arch]  # none for a table of glitches

    @property
    def matched(self) -> int:
        return len(self.rows)

    @property
    def share(self) -> float:
        return self.matched / self.covered


@dataclass(frozen=True)
class Search:
    members: dict[str, np.ndarray]  # of each family then, as rows of the run or the table
    channels: pd.DataFrame


@dataclass(frozen=True)
class AuxSearch(Search):
    coincidences: list[Coincidence]
    causes: pd.DataFrame

    def with_echoes(self, reasons: dict[str, str]) -> "AuxSearch":
        """With these channels as echoes, each for its reason."""
        coincidences = [
            one.as_echo(reasons[one.channel]) if one.channel in reasons else one for one in self.coincidences
        ]
        involved = self.causes[["channel", "other_channel"]].isin(list(reasons)).any(axis=1)
        return replace(self, coincidences=coincidences, causes=self.causes[~involved].reset_index(drop=True))


@dataclass(frozen=True)
class TrendSearch(Search):
    trends: pd.DataFrame
    dependences: list[Dependence]


@dataclass(frozen=True)
class MotionSearch(Search):
    fringes: list[Fringe]
