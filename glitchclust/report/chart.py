"""What a chart shows, with no word on how: svg.py draws it for the page, raster.py for a file, drawing.py on axes."""

from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

import numpy as np

from glitchclust.report.axis import Axis

INK = "#1c2127"
FAINT = "#8a929b"
GRID = "#e9ecef"
VIRIDIS = (
    *("#440154", "#481a6c", "#472f7d", "#414487", "#39568c", "#31688e", "#2a788e", "#23888e"),
    *("#1f988b", "#22a884", "#35b779", "#54c568", "#7ad151", "#a5db36", "#d2e21b", "#fde725"),
)
SNR_STEPS = (10, 30, 100)  # at each, a dot grows
_DOT_GROWTH = 1.5
_LONGEST_ENTRY = 28


@dataclass(frozen=True)
class Lines:
    x: np.ndarray  # (points,)
    y: np.ndarray  # (lines, points)
    colour: str
    width: float = 1.2
    opacity: float = 1.0


@dataclass(frozen=True)
class Band:
    x: np.ndarray  # (points,)
    low: np.ndarray  # (points,)
    high: np.ndarray  # (points,)
    colour: str
    opacity: float = 1.0


@dataclass(frozen=True)
class Image:
    """Fills the whole chart."""

    values: np.ndarray  # (y, x) from 0 to 1, the lowest y first


@dataclass(frozen=True)
class Note:
    x: float  # fractions of the chart, to the text's top left corner
    y: float
    text: str


@dataclass(frozen=True)
class Dots:
    """Glitches of one colour."""

    rows: np.ndarray  # (dots,) of the run's assignments
    x: np.ndarray
    y: np.ndarray
    colour: str
    snr: np.ndarray | None = None  # (dots,) sets their sizes


Mark = Lines | Band | Image | Note | Dots


@dataclass(frozen=True)
class Chart:
    title: str
    x: Axis
    y: Axis
    marks: list[Mark]
    legend: dict[str, str] = field(default_factory=dict)  # colour -> name


def bars(edges: np.ndarray, low: np.ndarray, high: np.ndarray, colour: str) -> Band:
    """Adjoining bars between edges (bins + 1,), each from low (bins,) to high (bins,)."""
    return Band(edges.repeat(2)[1:-1], low.repeat(2), high.repeat(2), colour)


def dot_radii(chart: Chart) -> list[float]:
    """In pixels, for each step of SNR if the dots show it. They are smaller when there are many."""
    dots = [mark for mark in chart.marks if isinstance(mark, Dots)]
    radius = float(np.clip(14 / max(sum(len(mark.rows) for mark in dots), 1) ** 0.25, 0.9, 3.6))
    if all(mark.snr is None for mark in dots):
        return [radius]
    return [radius * _DOT_GROWTH ** (step - 1) for step in range(len(SNR_STEPS) + 1)]


def dots_by_radius(mark: Dots, chart: Chart) -> list[tuple[float, np.ndarray, np.ndarray]]:
    """Each radius that is in use, with the x and y of its dots."""
    steps = np.zeros(len(mark.rows), int) if mark.snr is None else np.searchsorted(SNR_STEPS, mark.snr, "right")
    radii = dot_radii(chart)
    return [(radii[step], mark.x[steps == step], mark.y[steps == step]) for step in np.unique(steps)]


def size_key(chart: Chart) -> dict[str, float]:
    """What each radius stands for; empty if the dots are all alike."""
    radii = dot_radii(chart)
    names = [
        f"SNR < {SNR_STEPS[0]}",
        *(f"{low}–{high}" for low, high in pairwise(SNR_STEPS)),
        f"{SNR_STEPS[-1]} or more",
    ]
    return dict(zip(names, radii, strict=True)) if len(radii) > 1 else {}


def short_legend(chart: Chart) -> dict[str, str]:
    """For a picture of fixed width."""
    return {
        colour: name if len(name) <= _LONGEST_ENTRY else f"{name[: _LONGEST_ENTRY - 1]}…"
        for colour, name in chart.legend.items()
    }


@cache
def colour_table(levels: int) -> bytes:
    """Red, green and blue for each of so many levels of an image."""
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in VIRIDIS])
    places = np.linspace(0, len(stops) - 1, levels)
    table = np.column_stack([np.interp(places, np.arange(len(stops)), channel) for channel in stops.T])
    return np.rint(table).astype(np.uint8).tobytes()
