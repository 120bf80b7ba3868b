"""A font for a user's name, so that no letter is drawn as an empty box."""

import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.font_manager import FontEntry

_WESTERN = re.compile(r"[ -~\xa0-\xff–…]*")


@cache
def standard_font(bold: bool = False) -> str:
    """The path of DejaVu Sans, which comes with matplotlib, found without the cost of importing that."""
    spec = find_spec("matplotlib")
    assert spec and spec.origin
    return str(Path(spec.origin).parent / f"mpl-data/fonts/ttf/DejaVuSans{'-Bold' * bold}.ttf")


@cache
def drawable(text: str) -> "tuple[str, FontEntry | None]":
    """The text to draw, and the installed font that has most of its letters; None if any font will do.

    A letter that this font lacks is written as its code point.
    """
    if _WESTERN.fullmatch(text):
        return text, None
    from matplotlib.font_manager import fontManager, get_font

    def lacking(font: "FontEntry") -> set[str]:
        face = get_font(font.fname)
        return {letter for letter in text if not face.get_char_index(ord(letter))}

    # Last Resort has a box for every letter.
    fonts = [font for font in fontManager.ttflist if font.style == "normal" and "Last Resort" not in font.name]
    fonts = [font for font in fonts if Path(font.fname).exists()]  # matplotlib's list outlives a removed font
    best = min(fonts, key=lambda font: (len(lacking(font)), font.name != "DejaVu Sans", font.weight != 400, font.name))
    return text.translate({ord(letter): f"[U+{ord(letter):04X}]" for letter in lacking(best)}), best
