from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fontTools.ttLib import TTFont
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.font_manager import fontManager
from PIL import Image as Picture
from report_runs import awkward_run, with_clusters

from glitchclust import report
from glitchclust.report.axis import Axis
from glitchclust.report.chart import FAINT, Chart, Dots, Image, Lines, bars
from glitchclust.report.fonts import drawable, standard_font
from glitchclust.report.pictures import write_chart, write_panels

RED = "#ff0000"
UNASSIGNED = "\U000e0abc"


def where(pixels, colour):
    return np.argwhere(np.abs(pixels - list(bytes.fromhex(colour[1:]))).sum(axis=2) < 12)


def spot():
    values = np.zeros((100, 100))
    values[48:52, 23:27] = 1
    return Image(values)


@pytest.mark.parametrize(
    ("mark", "colour"),
    [
        (Dots(np.zeros(1), np.array([2.5]), np.array([100]), RED), RED),
        (Lines(np.array([2, 3]), np.array([[50, 200]]), RED, 3), RED),
        (bars(np.array([2, 3]), np.array([50]), np.array([200]), RED), RED),
        (spot(), "#fde725"),
    ],
)
def test_each_kind_of_mark_lies_where_the_ticks_say(tmp_path, mark, colour):
    write_chart(Chart("", Axis("", 0, 10), Axis("", 10, 1000, "log"), [mark]), tmp_path / "chart.png")
    pixels = np.asarray(Picture.open(tmp_path / "chart.png"), int)
    axes = where(pixels, FAINT)
    bottom, left = (np.bincount(axes[:, axis]).argmax() for axis in range(2))
    across = axes[axes[:, 0] == bottom + 2, 1]
    up = axes[axes[:, 1] == left - 2, 0]
    assert (len(across), len(up)) == (11, 7)  # 0 to 10, and 1,000 down to 10 in steps of 1, 2 and 5
    assert where(pixels, colour).mean(axis=0) == pytest.approx([up[3], across[2:4].mean()], abs=1.5)


def test_a_line_is_drawn_over_an_image(tmp_path):
    line = Lines(np.array([0, 1]), np.array([[0.8, 0.8]]), RED, 3)
    write_chart(Chart("", Axis("", 0, 1), Axis("", 0, 1), [spot(), line]), tmp_path / "chart.png")
    pixels = np.asarray(Picture.open(tmp_path / "chart.png"), int)
    assert where(pixels, RED)[:, 0].max() < where(pixels, "#fde725")[:, 0].min()


@pytest.mark.filterwarnings("error")
def test_names_in_any_script_draw_without_warnings_and_look_different(tmp_path):
    names = ["散射", "口哨", "🔥", "всплеск", UNASSIGNED, "_" + UNASSIGNED]
    run = with_clusters(awkward_run(), names * 15)
    table = pd.DataFrame(np.eye(6, dtype=int), names, names)
    for ax in (report.plot_family(run, "散射"), report.plot_glitchgram(run), report.plot_confusion(table)):
        FigureCanvasAgg(ax.figure).draw()
    pictures = set()
    for name in names:
        write_panels([Chart("", Axis("", 0, 1), Axis("", 0, 1), [])], tmp_path / "name.png", name)
        pictures.add((tmp_path / "name.png").read_bytes())
    assert len(pictures) == len(names)


def test_an_installed_font_that_has_the_letters_is_used_and_else_their_code_points(tmp_path, monkeypatch):
    font = TTFont(standard_font())
    for table in font["cmap"].tables:
        if table.format == 12:
            table.cmap[0xE0ABD] = "A"
    font.save(tmp_path / "rare.ttf")
    entry = replace(fontManager.ttflist[0], fname=str(tmp_path / "rare.ttf"), name="Rare", style="normal")
    monkeypatch.setattr(fontManager, "ttflist", [*fontManager.ttflist, entry])
    assert drawable("é\U000e0abd" + UNASSIGNED) == ("é\U000e0abd[U+E0ABC]", entry)
