"""A chart as pixels, for the PNG files. matplotlib and resvg each take several times as long."""

import io
from functools import cache, lru_cache

import numpy as np
import PIL.Image
from PIL import ImageColor, ImageDraw, ImageFont

from glitchclust.report.chart import (
    FAINT,
    INK,
    Band,
    Chart,
    Dots,
    Image,
    Lines,
    Note,
    colour_table,
    dots_by_radius,
    short_legend,
    size_key,
)
from glitchclust.report.fonts import drawable, standard_font

_MARGINS = (90, 34, 20, 66)  # left, top, right and bottom
_FINER = 2  # Pillow does not smooth lines, so marks are drawn larger and then shrunk
_TEXT = 13  # pixels


class Canvas:
    """A white picture. Places are pixels from its top left."""

    def __init__(self, width: int, height: int) -> None:
        self.image = PIL.Image.new("RGB", (width, height), "white")
        self._pen = ImageDraw.Draw(self.image)

    def chart(self, chart: Chart, corner: tuple[int, int], size: tuple[int, int]) -> None:
        left = corner[0] + _MARGINS[0]
        top = corner[1] + _MARGINS[1]
        right = corner[0] + size[0] - _MARGINS[2]
        bottom = corner[1] + size[1] - _MARGINS[3]
        width = right - left
        height = bottom - top
        self.image.paste(_marks(chart, width, height), (left, top))
        self._pen.line([left, top, left, bottom, right, bottom], FAINT)
        for tick in chart.x.ticks(width // (100 if chart.x.scale == "time" else 50)):
            across = left + round(width * float(chart.x.fraction(tick)))
            self._pen.line([across, bottom, across, bottom + 4], FAINT)
            for row, line in enumerate(chart.x.text(tick).splitlines()):
                self._stamp(_letters(line), across, bottom + 7 + 16 * row, 0.5)
        for tick in chart.y.ticks(min(8, height // 32)):
            down = bottom - round(height * float(chart.y.fraction(tick)))
            self._pen.line([left - 4, down, left, down], FAINT)
            self._stamp(_letters(chart.y.text(tick)), left - 7, down - 8, 1)
        self._stamp(_letters(chart.x.label), left + width / 2, bottom + (42 if chart.x.scale == "time" else 28), 0.5)
        upright = _letters(chart.y.label).transpose(PIL.Image.Transpose.ROTATE_90)
        self._stamp(upright, corner[0] + 8, top + (height - upright.height) / 2)
        self.write(chart.title, left, top - 24)
        for note in (mark for mark in chart.marks if isinstance(mark, Note)):
            self.write(note.text, left + width * note.x, bottom - height * note.y)

    def legend(self, chart: Chart, left: int) -> None:
        entries = [(name, colour, 5.0) for colour, name in short_legend(chart).items()]
        entries += [(name, FAINT, radius) for name, radius in size_key(chart).items()]
        step = min(20, (self.image.height - _MARGINS[1]) / len(entries))
        for row, (name, colour, radius) in enumerate(entries):
            top = _MARGINS[1] + step * row
            self._pen.ellipse([left + 8 - radius, top + 8 - radius, left + 8 + radius, top + 8 + radius], colour)
            self.write(name, left + 22, top, min(_TEXT, int(step)))

    def write(self, text: str, left: float, top: float, size: int = _TEXT, bold: bool = False) -> None:
        """Text that may hold a user's name."""
        shown, font = drawable(text)
        self._stamp(_letters(shown, size, str(font.fname) if font else standard_font(bold)), left, top)

    def png(self) -> bytes:
        stream = io.BytesIO()
        self.image.save(stream, "png", compress_level=1)
        return stream.getvalue()

    def _stamp(self, mask: PIL.Image.Image, across: float, top: float, share_before: float = 0) -> None:
        self._pen.bitmap((round(across - share_before * mask.width), round(top)), mask, INK)


def legend_width(chart: Chart) -> int:
    """In pixels. Users' names are measured in the standard font, which is wide."""
    names = [*(drawable(name)[0] for name in short_legend(chart).values()), *size_key(chart)]
    return 40 + round(max(map(_font(standard_font(), _TEXT).getlength, names)))


def _marks(chart: Chart, width: int, height: int) -> PIL.Image.Image:
    """The area within the axes."""
    if len(chart.marks) == 1 and isinstance(chart.marks[0], Image):
        return _image(chart.marks[0], (width, height))  # which needs no smoothing
    area = PIL.Image.new("RGB", (_FINER * width, _FINER * height), "white")
    pen = ImageDraw.Draw(area, "RGBA")

    def places(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.column_stack([area.width * chart.x.fraction(x), area.height * (1 - chart.y.fraction(y))])

    for mark in chart.marks:
        match mark:
            case Lines():
                # A stroke of one pixel is much the quickest, so a thin line gets that, and darker ink.
                stroke, opacity = (
                    (round(1.4 * _FINER * mark.width), mark.opacity) if mark.width >= 1 else (1, 2 * mark.opacity)
                )
                for line in mark.y:
                    pen.line(places(mark.x, line).ravel().tolist(), _ink(mark.colour, min(opacity, 1)), stroke)
            case Band() if (mark.high > mark.low).any():
                outline = places(np.r_[mark.x, mark.x[::-1]], np.r_[mark.low, mark.high[::-1]])
                pen.polygon(outline.ravel().tolist(), _ink(mark.colour, mark.opacity))
            case Dots():
                for radius, x, y in dots_by_radius(mark, chart):
                    pixels = places(x, y).astype(np.float32)[:, None] + _disc(_FINER * radius)
                    pen.point(pixels.ravel().data, mark.colour)  # type: ignore[arg-type]
            case Image():
                area.paste(_image(mark, area.size))
    return area.reduce(_FINER)


def _image(mark: Image, size: tuple[int, int]) -> PIL.Image.Image:
    levels = PIL.Image.fromarray(np.rint(255 * mark.values[::-1]).astype(np.uint8))
    levels = levels.resize(size, PIL.Image.Resampling.BILINEAR)
    levels.putpalette(colour_table(256))
    return levels


def _ink(colour: str, opacity: float) -> tuple[int, ...]:
    return (*ImageColor.getrgb(colour), round(255 * opacity))


def _disc(radius: float) -> np.ndarray:
    """The offsets (pixels, 2) from its centre."""
    offsets = np.mgrid[-int(radius) : int(radius) + 1, -int(radius) : int(radius) + 1].reshape(2, -1).T
    return offsets[np.hypot(*offsets.T) <= radius].astype(np.float32, order="C")


@lru_cache(1024)
def _letters(text: str, size: int = _TEXT, path: str | None = None) -> PIL.Image.Image:
    """As a mask. Most text recurs from chart to chart."""
    font = _font(path or standard_font(), size)
    mask = PIL.Image.new("L", (int(font.getlength(text)) + 1, round(1.5 * size)))
    ImageDraw.Draw(mask).text((0, size), text, 255, font, "ls")
    return mask


@cache
def _font(path: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, size)
