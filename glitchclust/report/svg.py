"""A chart as inline SVG. Its dots are left to the page's script, which draws them on a canvas."""

import base64
import io
from dataclasses import dataclass
from functools import cached_property

import matplotlib
import numpy as np
import PIL.Image
from markupsafe import Markup, escape
from numpy.typing import ArrayLike

from glitchclust.report.chart import COLOUR_MAP, Band, Chart, Image, Lines, Mark, Note

_FINE = 10  # steps to a pixel, so that paths are written in whole numbers


@dataclass(frozen=True)
class Frame:
    """A chart's place in a picture, in pixels from the top left."""

    chart: Chart
    width: int
    height: int
    labelled: bool = True  # False leaves out the axes' labels, for a thumbnail

    @cached_property
    def box(self) -> tuple[int, int, int, int]:
        """Left, top, width and height of the area within the axes."""
        longest = max((len(self.chart.y.text(tick)) for tick in self.y_ticks), default=0)
        left = (18 + max(32, 6 * longest + 8)) if self.labelled else 34 if longest else 4
        below = (47 if self.chart.x.scale == "time" else 35) if self.labelled else 17
        return left, 6, self.width - left - 8, self.height - 6 - below

    @cached_property
    def x_ticks(self) -> np.ndarray:
        room = self.width // (105 if self.chart.x.scale == "time" else 48) if self.labelled else 6
        return self.chart.x.ticks(max(3, room))

    @cached_property
    def y_ticks(self) -> np.ndarray:
        return self.chart.y.ticks(max(4, self.height // 36))

    def across(self, values: ArrayLike) -> np.ndarray:
        left, _, width, _ = self.box
        return left + width * self.chart.x.fraction(values)

    def down(self, values: ArrayLike) -> np.ndarray:
        _, top, _, height = self.box
        return top + height * (1 - self.chart.y.fraction(values))


def svg(frame: Frame) -> Markup:
    left, top, width, height = frame.box
    marks = "".join(_mark(mark, frame) for mark in frame.chart.marks)
    # The inner picture clips the marks.
    return Markup(
        f'<svg viewBox="0 0 {frame.width} {frame.height}" role="img" aria-label="{escape(frame.chart.title)}">'
        f'<svg x="{left}" y="{top}" width="{width}" height="{height}" viewBox="{left} {top} {width} {height}">'
        f"{marks}</svg>{_axes(frame)}</svg>"
    )


def _axes(frame: Frame) -> str:
    (left, top, width, height), x, y = frame.box, frame.chart.x, frame.chart.y
    path, texts = f"M{left} {top + height}h{width}" + f"M{left} {top}v{height}" * frame.labelled, []
    for tick, at in zip(frame.x_ticks, frame.across(frame.x_ticks), strict=True):
        path += f"M{at:.1f} {top + height}v3"
        for row, line in enumerate(_tick_text(tick, frame).splitlines()):
            texts.append(_text(min(at, frame.width - 3.4 * len(line)), top + height + 14 + 12 * row, line, "middle"))
    for tick, at in zip(frame.y_ticks, frame.down(frame.y_ticks), strict=True):
        path += f"M{left} {at:.1f}h-3"
        texts.append(_text(left - 5, at + 3.5, y.text(tick), "end"))
    if frame.labelled:
        texts.append(_text(left + width / 2, frame.height - 4, x.label, "middle"))
        texts.append(f'<g transform="rotate(-90)">{_text(-top - height / 2, 11, y.label, "middle")}</g>')
    elif len(frame.y_ticks):
        texts.append(_text(left - 5, top + height + 14, _unit(y.label), "end"))
    return f'<path class="axis" d="{path}"/>{"".join(texts)}'


def _tick_text(tick: float, frame: Frame) -> str:
    x = frame.chart.x
    if frame.labelled or tick == 0:
        return x.text(tick)
    return f"{x.text(tick)} {_unit(x.label)}" if tick == frame.x_ticks[-1] else ""


def _mark(mark: Mark, frame: Frame) -> str:
    left, top, width, height = frame.box
    match mark:
        case Lines():
            across = frame.across(mark.x)
            paths = "".join(f'<path d="{_path(across, line)}"/>' for line in frame.down(mark.y))
            style = f'stroke="{mark.colour}" stroke-width="{_FINE * mark.width:g}" stroke-opacity="{mark.opacity}"'
            return f'<g transform="scale({1 / _FINE})" fill="none" {style}>{paths}</g>'
        case Band():
            outline = _path(frame.across(np.r_[mark.x, mark.x[::-1]]), frame.down(np.r_[mark.low, mark.high[::-1]]))
            return f'<path transform="scale({1 / _FINE})" fill="{mark.colour}" opacity="{mark.opacity}" d="{outline}"/>'
        case Note():
            return _text(left + width * mark.x, top + height * (1 - mark.y) + 10, mark.text, "start")
        case Image():
            place = f'x="{left}" y="{top}" width="{width}" height="{height}" preserveAspectRatio="none"'
            return f'<image {place} href="data:image/png;base64,{_png(mark.values)}"/>'
    return ""


def _path(across: np.ndarray, down: np.ndarray) -> str:
    steps = np.diff(np.rint(_FINE * np.column_stack([across, down])).astype(int), axis=0, prepend=0)
    return "m" + ("%d " * steps.size) % tuple(steps.ravel().tolist())


def _text(x: float, y: float, text: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(text)}</text>'


def _unit(label: str) -> str:
    return label.rpartition("(")[2].rstrip(")")


def _png(values: np.ndarray) -> str:
    image, stream = PIL.Image.fromarray(np.rint(255 * values[::-1]).astype(np.uint8)), io.BytesIO()
    image.putpalette(matplotlib.colormaps[COLOUR_MAP](np.arange(256), bytes=True)[:, :3].tobytes())
    image.save(stream, "png")
    return base64.b64encode(stream.getvalue()).decode()
