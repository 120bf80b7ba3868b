"""A chart as inline SVG. The marks stretch to the room that the page gives them, and the text keeps its size."""

import base64
import io
from functools import lru_cache

import numpy as np
import PIL.Image
from markupsafe import Markup, escape

from glitchclust.report.axis import Axis
from glitchclust.report.chart import Band, Chart, Dots, Image, Lines, Mark, Note, colour_table, dots_by_radius

STEPS = 2000  # along each axis, so that paths are written in whole numbers
# The most ticks across and up, for each size that report.css knows. A thumbnail has units but no labels.
_TICKS = {"thumbnail": (6, 4), "panel": (5, 5), "half": (8, 7), "wide": (16, 8)}
_CELLS = (500, 250)  # across and up; a dot is left out if one as large will be drawn over its cell
_IMAGE_LEVELS = 64


def svg(chart: Chart, size: str = "panel") -> Markup:
    left, axes = _axes(chart.x, chart.y, size)
    marks = "".join(_mark(mark, chart) for mark in chart.marks)
    notes = "".join(_note(mark) for mark in chart.marks if isinstance(mark, Note))
    return Markup(
        f'<svg class="chart {size} {chart.x.scale}" style="padding-left:{left}px" role="img" '
        f'aria-label="{escape(chart.title)}"><svg class="marks" viewBox="0 0 {STEPS} {STEPS}" '
        f'preserveAspectRatio="none">{marks}{_dots(chart)}</svg>{notes}{axes}</svg>'
    )


@lru_cache(256)
def _axes(x: Axis, y: Axis, size: str) -> tuple[int, str]:
    """The pixels that they need on the left, and their markup."""
    most_across, most_up = _TICKS[size]
    labelled = size != "thumbnail"
    across = x.ticks(max(3, most_across // 2) if x.scale == "time" else most_across)
    up = y.ticks(most_up)
    texts = [x.text(tick) for tick in across]
    heights = [y.text(tick) for tick in up]
    longest = max(map(len, heights), default=0)
    left = 22 + max(30, 7 * longest + 4) if labelled else 36 if longest else 2
    if labelled:
        names = _at(0.5, 1, f'<text class="x-label" y="{44 if x.scale == "time" else 31}">{escape(x.label)}</text>')
        names += _at(0, 0.5, f'<text class="y-label" transform="rotate(-90)" y="{12 - left}">{escape(y.label)}</text>')
        names += '<line y2="100%"/>'
    else:
        texts = ["0" * (tick == 0) for tick in across.tolist()[:-1]] + [f"{texts[-1]} {_unit(x)}"]
        names = _at(0, 1, f'<text class="y" x="-5" y="16">{_unit(y)}</text>') * bool(longest)
    below = "".join(
        _at(
            place,
            1,
            '<line y2="3"/>' + "".join(f'<text y="{15 + 13 * n}">{line}</text>' for n, line in enumerate(lines)),
        )
        for place, lines in zip(x.fraction(across).tolist(), map(str.splitlines, texts), strict=True)
    )
    beside = "".join(
        _at(0, 1 - place, f'<line x2="-3"/><text x="-5" y="4">{text}</text>')
        for place, text in zip(y.fraction(up).tolist(), heights, strict=True)
    )
    return left, f'<line x2="100%" y1="100%" y2="100%"/><g class="x">{below}</g><g class="y">{beside}</g>{names}'


def _at(across: float, down: float, content: str) -> str:
    """Content in pixels, about a point that is given in fractions of the chart."""
    return f'<svg x="{100 * across:.4g}%" y="{100 * down:.4g}%">{content}</svg>'


def _unit(axis: Axis) -> str:
    return axis.label.rpartition("(")[2].rstrip(")")


def _note(note: Note) -> str:
    return _at(note.x, 1 - note.y, f'<text class="note" y="10">{escape(note.text)}</text>')


def _mark(mark: Mark, chart: Chart) -> str:
    match mark:
        case Lines():
            across = chart.x.fraction(mark.x)
            paths = "".join(f'<path d="m{_moves(across, up)}"/>' for up in chart.y.fraction(mark.y))
            style = f'stroke="{mark.colour}" stroke-width="{mark.width}" stroke-opacity="{mark.opacity}"'
            return f'<g fill="none" {style}>{paths}</g>'
        case Band():
            x = np.concatenate([mark.x, mark.x[::-1]])
            y = np.concatenate([mark.low, mark.high[::-1]])
            outline = _moves(chart.x.fraction(x), chart.y.fraction(y))
            return f'<path fill="{mark.colour}" opacity="{mark.opacity}" d="m{outline}"/>'
        case Image():
            place = f'width="{STEPS}" height="{STEPS}" preserveAspectRatio="none"'
            return f'<image {place} href="data:image/png;base64,{_png(mark.values)}"/>'
    return ""


def _dots(chart: Chart) -> str:
    """Each is the round end of a line of no length. Leaving out the hidden ones bounds the size of the page."""
    marks = [mark for mark in chart.marks if isinstance(mark, Dots)]
    if not marks:
        return ""
    covered = np.zeros(_CELLS[0] * _CELLS[1])
    paths = []
    for mark in marks[::-1]:
        for radius, x, y in dots_by_radius(mark, chart)[::-1]:
            across = chart.x.fraction(x)
            up = chart.y.fraction(y)
            cells = np.ravel_multi_index(
                ((across * _CELLS[0]).astype(int), (up * _CELLS[1]).astype(int)), _CELLS, "clip"
            )
            cells, first = np.unique(cells, return_index=True)
            seen = first[covered[cells] < radius]
            covered[cells] = np.maximum(covered[cells], radius)
            moves = _moves(across[seen], up[seen], "m%d %dh0")
            paths.append(f'<path stroke="{mark.colour}" stroke-width="{2 * radius:.2f}" d="{moves}"/>')
    return f'<g class="dots">{"".join(paths[::-1])}</g>'


def _moves(across: np.ndarray, up: np.ndarray, each: str = "%d %d ") -> str:
    """From the origin to each point in turn."""
    points = np.zeros((len(across) + 1, 2), int)
    points[1:, 0] = np.rint(STEPS * across)
    points[1:, 1] = np.rint(STEPS * (1 - up))
    return (each * len(across)) % tuple((points[1:] - points[:-1]).ravel().tolist())


def _png(values: np.ndarray) -> str:
    image = PIL.Image.fromarray(np.rint((_IMAGE_LEVELS - 1) * values[::-1]).astype(np.uint8))
    stream = io.BytesIO()
    image.putpalette(colour_table(_IMAGE_LEVELS))
    image.save(stream, "png", compress_level=1)
    return base64.b64encode(stream.getvalue()).decode()
