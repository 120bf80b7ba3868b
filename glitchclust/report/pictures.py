"""The PNG files of a run folder."""

import re
from collections.abc import Sequence
from pathlib import Path

from glitchclust.report.chart import Chart
from glitchclust.report.family_charts import FamilyCharts
from glitchclust.report.png import png
from glitchclust.report.raster import LEGEND_WIDTH, Sheet

PLOTS = "plots"
FAMILY_FILES = "family-[0-9][0-9]-*.png"

_ALONE = (880, 480)
_PANEL = (410, 300)
_COLUMNS = 3
_HEADING = 30


def write_families(families: Sequence[FamilyCharts], folder: Path) -> None:
    for rank, family in enumerate(families, 1):
        # The rank keeps apart names that differ only in what a file name cannot hold.
        path = folder / f"family-{rank:02}-{re.sub(r'[^A-Za-z0-9]+', '_', family.group.name)}.png"
        write_panels([family.members, family.spectrum, family.qscan], path, family.group.name)


def write_chart(chart: Chart, path: Path) -> None:
    sheet = Sheet(_ALONE[0] + (LEGEND_WIDTH if chart.legend else 20), _ALONE[1])
    sheet.chart(chart, (0, 0), _ALONE)
    if chart.legend:
        sheet.legend(chart, _ALONE[0])
    path.write_bytes(png(sheet.image))


def write_panels(charts: Sequence[Chart], path: Path, heading: str = "") -> None:
    (width, height), above = _PANEL, _HEADING * bool(heading)
    sheet = Sheet(width * min(_COLUMNS, len(charts)), above + height * -(-len(charts) // _COLUMNS))
    sheet.write(heading, 8, 8, 17, bold=True)
    for index, chart in enumerate(charts):
        row, column = divmod(index, _COLUMNS)
        sheet.chart(chart, (width * column, above + height * row), _PANEL)
    path.write_bytes(png(sheet.image))
