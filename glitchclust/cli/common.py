"""What several commands share."""

import math
import re
import sys
import warnings
from importlib import import_module, util
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import pandas as pd

    from glitchclust.runs.run import Run

PATH = click.Path(path_type=Path)
_NUMBA_EXTRAS = "awkward", "cffi", "scipy.linalg"
_SHOWN_CLUSTERS = 30
_CLUSTER_HEADINGS = {
    "name": "cluster",
    "size": "size",
    "share": "share",
    "snr": "SNR",
    "peak_frequency": "peak Hz",
    "duration": "duration s",
    "kind": "kind",
    "looks_like": "looks like",
}

run_folder = click.argument("run_dir", type=PATH)
overwrite_flag = click.option("--overwrite", is_flag=True, help="Replace what an earlier command wrote there.")


def defer_numpy_tools() -> None:
    """SciPy's import touches every name in numpy, and so would load its Fortran and testing tools, which go unused."""
    import numpy as np

    for name in "f2py", "testing":
        if f"numpy.{name}" not in sys.modules and (spec := util.find_spec(f"numpy.{name}")) and spec.loader:
            spec.loader = util.LazyLoader(spec.loader)
            sys.modules[spec.name] = vars(np)[name] = util.module_from_spec(spec)
            spec.loader.exec_module(vars(np)[name])


def start_numba() -> None:
    """At its first call numba imports all that could extend it, for 0.3 s. No kernel needs that, so it is hidden."""
    import numpy as np

    from glitchclust.signal.periodogram import power_of

    hidden = dict.fromkeys(name for name in _NUMBA_EXTRAS if name not in sys.modules)
    sys.modules.update(hidden)  # type: ignore[arg-type]  # None is Python's mark of a module that cannot be imported
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Numba extension module")
            power_of(np.zeros(1, np.complex64))
    finally:
        for name in hidden:
            del sys.modules[name]


def text_table(table: "pd.DataFrame", numbers: str = "{:.3f}", **formats: str) -> str:
    """Columns that line up in a terminal, whatever the script. A missing number is a dash; text stays as it is."""
    columns = []
    for name, column in table.items():
        if is_number := column.dtype.kind in "iuf":
            form = formats.get(str(name), numbers if column.dtype.kind == "f" else "{}")
            cells = [str(name), *("-" if math.isnan(value) else form.format(value) for value in column)]
        else:
            cells = [printable(str(text)) for text in (name, *column.fillna("-"))]
        widths = [_width(cell) for cell in cells]
        gaps = [" " * (max(widths) - width) for width in widths]
        columns.append([gap + cell if is_number else cell + gap for cell, gap in zip(cells, gaps, strict=True)])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _width(text: str) -> int:
    return len(text) if text.isascii() else import_module("wcwidth").wcswidth(text)


def printable(text: str) -> str:
    """Without control codes, which a terminal would obey, and with escapes for what its encoding lacks."""
    plain = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)
    encoding = sys.stdout.encoding or "utf-8"
    return plain.encode(encoding, "backslashreplace").decode(encoding)


def show(result: "Run", folder: Path | None) -> None:
    from glitchclust.runs.summary import described, remarks

    clusters = result.clusters
    shown = described(clusters.drop(clusters.index[_SHOWN_CLUSTERS:-1]), result.assignments)
    table = shown.filter(list(_CLUSTER_HEADINGS)).rename(columns=_CLUSTER_HEADINGS)
    if result.inherited.names:
        table[""] = shown["new"].map({True: "new", False: ""})
    click.echo(text_table(table, "{:.1f}", **{"share": "{:.1%}", "duration s": "{:.4f}"}))
    if len(clusters) > _SHOWN_CLUSTERS + 1:
        click.echo(f"and {len(clusters) - _SHOWN_CLUSTERS - 1} smaller ones, in clusters.csv")
    click.echo(
        f"Glitches: {len(result.assignments)}, families: {len(result.family_sizes)}, skipped: {len(result.skipped)}."
    )
    for line in remarks(clusters):
        click.echo(printable(line))
    if len(result.news):
        click.echo("\n".join(["", *map(printable, result.news["sentence"]), ""]))
    elif len(result.coverage) and len(result.recent().seconds) > 1:
        click.echo("No news.")
    click.echo(f"The results are in {folder}: open report.html there.")
