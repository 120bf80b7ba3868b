"""Take the manual's pictures from a run's page, in Chromium.

PYTHONPATH=tests python docs/images/redraw.py RUN_DIR FAMILY
"""

import io
import sys
import tempfile
from pathlib import Path

import PIL.Image
from browsers import started

_WIDTH = 1240
_MARGIN = 8


def save(page, name, first, last):
    """From the top of one element to the bottom of another."""
    page.scroll_to(first, "start")
    page.value("scrollBy(0, -arguments[0])", _MARGIN)
    top = page.boxes(first)[0]["top"] - _MARGIN
    bottom = page.boxes(last)[0]["bottom"] + _MARGIN
    screen = PIL.Image.open(io.BytesIO(page.driver.get_screenshot_as_png()))
    screen.crop((0, top, _WIDTH, bottom)).convert("RGB").save(Path(__file__).with_name(name), optimize=True)


if __name__ == "__main__":
    folder, family = sys.argv[1:]
    with tempfile.TemporaryDirectory() as downloads, started("chromium", Path(downloads)) as page:
        page.open(Path(folder, "report.html").resolve(), _WIDTH, 1200)
        save(page, "report.png", "header", ".cards")
        save(page, "gallery.png", f"#family-{family} h2", f"#family-{family} .gallery")
