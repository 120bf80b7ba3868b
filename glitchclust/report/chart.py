"""What a chart shows, with no word on how it is drawn: svg.py draws it for the page, and drawing.py on axes."""

from dataclasses import dataclass, field

import numpy as np

from glitchclust.report.axis import Axis

INK = "#1c2127"
FAINT = "#8a929b"
GRID = "#e9ecef"
COLOUR_MAP = "viridis"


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


def dot_radius(chart: Chart) -> float:
    """In pixels: smaller when there are many."""
    count = sum(len(mark.rows) for mark in chart.marks if isinstance(mark, Dots))
    return float(np.clip(15 / max(count, 1) ** 0.25, 1, 4))
