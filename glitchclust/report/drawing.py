"""A chart on matplotlib axes."""

from dataclasses import replace

import matplotlib.axis
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter, Locator, NullLocator

from glitchclust.report.axis import Axis
from glitchclust.report.chart import (
    FAINT,
    INK,
    Band,
    Chart,
    Dots,
    Image,
    Lines,
    Mark,
    Note,
    dots_by_radius,
    short_legend,
    size_key,
)
from glitchclust.report.fonts import drawable

_POINTS_ACROSS = 1.4  # of a dot, for each pixel of its radius


class _RoundTicks(Locator):
    """Our ticks, for whatever range is in view."""

    def __init__(self, shown: matplotlib.axis.Axis, axis: Axis) -> None:
        self._shown = shown
        self._axis = axis

    def __call__(self) -> list[float]:
        room = self._shown.get_tick_space() * (0.4 if self._axis.scale == "time" else 0.8)
        return self._in_view().ticks(int(np.clip(room, 3, 8))).tolist()

    def text(self, value: float, _: int | None) -> str:
        return self._in_view().text(value)

    def _in_view(self) -> Axis:
        low, high = sorted(self._shown.get_view_interval())
        return replace(self._axis, low=low, high=high)


def new_axes(width: float, height: float) -> Axes:
    """On a figure of so many inches, of which pyplot knows nothing."""
    return Figure((width, height), layout="constrained").add_subplot()


def draw(chart: Chart, ax: Axes) -> Axes:
    """Data are drawn in their own units, GPS seconds for times, so that more can be added."""
    if chart.x.scale == "log" != ax.get_xscale():
        ax.set_xscale("log")
    if chart.y.scale == "log" != ax.get_yscale():
        ax.set_yscale("log")
    ax.set(xlim=(chart.x.low, chart.x.high), ylim=(chart.y.low, chart.y.high))
    for shown, axis in ((ax.xaxis, chart.x), (ax.yaxis, chart.y)):
        ticks = _RoundTicks(shown, axis)
        shown.set_major_locator(ticks)
        shown.set_major_formatter(FuncFormatter(ticks.text))
        shown.set_minor_locator(NullLocator())
        shown.set_label_text(axis.label)
    for mark in chart.marks:
        _draw_mark(mark, chart, ax)
    write_literally(ax.set_title("", loc="left"), chart.title)
    if chart.legend:
        _legend(chart, ax)
    return ax


def write_literally(place: Text, words: str) -> None:
    """For text that holds users' names: never as mathematics, and in a font that has its letters."""
    shown, font = drawable(words)
    place.set(text=shown, parse_math=False, usetex=False)
    if font:
        place.set_fontfamily(font.name)


def _draw_mark(mark: Mark, chart: Chart, ax: Axes) -> None:
    match mark:
        case Lines():
            ax.plot(mark.x, mark.y.T, color=mark.colour, linewidth=mark.width, alpha=mark.opacity)
        case Band():
            ax.fill_between(mark.x, mark.low, mark.high, color=mark.colour, alpha=mark.opacity, linewidth=0)
        case Dots():
            for radius, x, y in dots_by_radius(mark, chart):
                ax.plot(x, y, "o", color=mark.colour, markersize=_POINTS_ACROSS * radius, markeredgewidth=0)
        case Note():
            ax.text(mark.x, mark.y - 0.01, mark.text, transform=ax.transAxes, va="top", size="small", color=INK)
        case Image():
            # The pixels are even on the axes' scales, so they are placed after those.
            (left, bottom), (right, top) = ax.transScale.transform(ax.viewLim.get_points())
            ax.imshow(
                mark.values,
                cmap="viridis",
                vmin=0,
                vmax=1,
                aspect="auto",
                origin="lower",
                interpolation="bilinear",
                extent=(left, right, bottom, top),
                transform=ax.transLimits + ax.transAxes,
            )


def _legend(chart: Chart, ax: Axes) -> None:
    # The names are set afterwards, since matplotlib drops a label that begins with an underscore.
    names = short_legend(chart)
    sizes = size_key(chart)
    handles = [
        *(Patch(color=colour, label="name") for colour in names),
        *(
            Line2D([], [], ls="", marker="o", ms=_POINTS_ACROSS * radius, mew=0, color=FAINT, label="size")
            for radius in sizes.values()
        ),
    ]
    legend = ax.legend(
        handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small", handlelength=0.8
    )
    for text, name in zip(legend.get_texts(), [*names.values(), *sizes], strict=True):
        write_literally(text, name)
