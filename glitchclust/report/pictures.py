"""The PNG files of a run folder."""

import re
from collections.abc import Sequence
from pathlib import Path

from glitchclust.report.chart import Chart
from glitchclust.report.overview import Group
from glitchclust.report.raster import Canvas, legend_width

PLOTS = "plots"
FAMILY_FILES = "family-[0-9][0-9]-*.png"

_ALONE = (880, 480)
_PANEL = (400, 280)
_COLUMNS = 3
_HEADING = 30


def write_families(families: Sequence[tuple[Group, list[Chart]]], folder: Path) -> None:
    for rank, (family, charts) in enumerate(families, 1):
        # The rank keeps apart names that differ only in what a file name cannot hold.
        path = folder / f"family-{rank:02}-{re.sub(r'[^A-Za-z0-9]+', '_', family.name)}.png"
        write_panels(charts, path, family.title)


def write_chart(chart: Chart, path: Path) -> None:
    canvas = Canvas(_ALONE[0] + (legend_width(chart) if chart.legend else 20), _ALONE[1])
    canvas.chart(chart, (0, 0), _ALONE)
    if chart.legend:
        canvas.legend(chart, _ALONE[0])
    path.write_bytes(canvas.png())


def write_panels(charts: Sequence[Chart], path: Path, heading: str = "") -> None:
    width, height = _PANEL
    above = _HEADING * bool(heading)
    canvas = Canvas(width * min(_COLUMNS, len(charts)), above + height * -(-len(charts) // _COLUMNS))
    canvas.write(heading, 8, 8, 17, bold=True)
    for index, chart in enumerate(charts):
        row, column = divmod(index, _COLUMNS)
        canvas.chart(chart, (width * column, above + height * row), _PANEL)
    path.write_bytes(canvas.png())
