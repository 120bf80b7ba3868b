"""The PNG files of a run folder. Layouts are fixed and one figure serves all families, since matplotlib is slow."""

import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import cast

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from glitchclust.report.chart import FAINT, Chart
from glitchclust.report.drawing import LITERAL, draw, erase
from glitchclust.report.family_charts import FamilyCharts

PLOTS = "plots"
FAMILY_FILES = "family-[0-9][0-9]-*.png"

_STYLE = {
    "axes.edgecolor": FAINT,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "axes.titley": 1.0,
    "figure.dpi": 110,
    "font.size": 9,
    "path.simplify_threshold": 0.3,
}


def write_families(families: Sequence[FamilyCharts], folder: Path) -> None:
    with _style():
        figure, axes = _grid(3, 3, (4.0, 3.2), above=0.35)
        heading = figure.text(0.01, 0.97, "", va="top", size="large", weight="bold", **LITERAL)
        for rank, family in enumerate(families, 1):
            heading.set_text(family.group.name)
            for ax, chart in zip(axes, (family.members, family.spectrum, family.qscan), strict=True):
                erase(ax)
                draw(chart, ax)
            # The rank keeps apart names that differ only in what a file name cannot hold.
            plain = re.sub(r"[^A-Za-z0-9]+", "_", family.group.name)
            _save(figure, folder / f"family-{rank:02}-{plain}.png")


def write_chart(chart: Chart, path: Path) -> None:
    with _style():
        figure, (ax,) = _grid(1, 1, (9.0, 4.8), beside=1.7 if chart.legend else 0.2)
        draw(chart, ax)
        _save(figure, path)


def write_panels(charts: Sequence[Chart], path: Path) -> None:
    with _style():
        figure, axes = _grid(len(charts), 3, (4.0, 2.8))
        for ax, chart in zip(axes, charts, strict=True):
            draw(chart, ax)
        _save(figure, path)


def _style() -> AbstractContextManager[None]:
    """Ours, whatever the user or gwpy has set, and only for the time being."""
    return matplotlib.style.context(["default", _STYLE])


def _grid(
    count: int, columns: int, cell: tuple[float, float], above: float = 0, beside: float = 0
) -> tuple[Figure, list[Axes]]:
    """Axes in cells of so many inches, with further inches above and to the right of them all."""
    rows = -(-count // columns)
    size = np.array([columns * cell[0] + beside, rows * cell[1] + above])
    figure, axes = FigureCanvasAgg(Figure(tuple(size))).figure, []
    for row, column in (divmod(index, columns) for index in range(count)):
        corner, extent = np.multiply(cell, [column, rows - 1 - row]) + [0.85, 0.65], np.subtract(cell, 1.0)
        ax = figure.add_axes(Axes(figure, (*corner / size, *extent / size)))
        # Fixed labels spare matplotlib from measuring every tick.
        ax.xaxis.set_label_coords(0.5, -0.4 / extent[1])
        ax.yaxis.set_label_coords(-0.68 / extent[0], 0.5)
        axes.append(ax)
    return figure, axes


def _save(figure: Figure, path: Path) -> None:
    canvas = cast(FigureCanvasAgg, figure.canvas)
    canvas.draw()
    Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").save(path, "png", compress_level=1)
