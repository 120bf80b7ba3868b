"""What the page's script needs to find, list and show glitches, cut to the room that there is."""

import base64
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from glitchclust.base.gpstime import to_utc
from glitchclust.families.supervision import blank_supervision
from glitchclust.grouping.asking import MOST_ASKED
from glitchclust.report.chart import SNR_STEPS, Chart, Dots, colour_table, dot_radii
from glitchclust.report.overview import colours, has_classes
from glitchclust.report.ranking import Ranking
from glitchclust.report.scan_charts import has_scan, scan_chart, scans_of
from glitchclust.report.svg import STEPS, svg
from glitchclust.report.timeline import has_timeline, timeline
from glitchclust.runs.run import Run
from glitchclust.waveform.scans import COLUMNS, ROWS, STORED, scan_peaks, scan_views

_ROW_BYTES = 33  # the most that the columns take for a glitch, in base64
_SCAN_BYTES = 1300
_FIXED_BYTES = 400_000  # allowed for the scans' axes and the short lists
_FEWEST_NOTABLE = 400  # scans that go before further glitches do
_MOST_EXAMPLES = 5000  # that are listed
_PICTURED_EXAMPLES = 200
_MOST_FITS = 300  # scans to make of stored fits, which takes time
_LOG_STEPS = 2048  # to a factor of e, for measures that are kept in 16 bits


def page_data(run: Run, maps: dict[str, Chart], ranking: Ranking, in_galleries: list[int], room: int) -> dict[str, Any]:
    """`room` is in bytes. It goes to the scans that are most wanted, then to glitches, then to further scans."""
    names = run.clusters["name"].tolist()
    colour = colours(run)
    asked = ranking.worth_labelling[:MOST_ASKED]
    examples = _listed_examples(run)
    wanted = np.concatenate([np.array(in_galleries, int), asked, examples["row"][:_PICTURED_EXAMPLES]])
    needed = np.concatenate([wanted, examples["row"]])
    room -= _FIXED_BYTES + len(run.cluster) // 6 + sum(6 * len(ascii(name)) + 48 for name in names)
    room -= sum(6 * len(ascii(name)) + 16 for name in examples["label"])
    reserved = (len(wanted) + _FEWEST_NOTABLE) * _SCAN_BYTES
    count = min(len(run.cluster), max((room - reserved) // _ROW_BYTES, len(needed)))
    pictured = pd.unique(np.concatenate([wanted, ranking.notable]))[: max(room - count * _ROW_BYTES, 0) // _SCAN_BYTES]
    pictured = pictured[np.cumsum(~has_scan(run)[pictured]) <= len(in_galleries) + _MOST_FITS]
    rows = np.sort(pd.unique(np.concatenate([needed, pictured, ranking.at_random]))[:count])
    return {
        "timed": run.has_times,
        "total": len(run.cluster),
        "names": names,
        "colours": [colour[name] for name in names],
        "sizes": run.clusters["size"].tolist(),
        "leaps": _leaps(run.glitches["gps_time"]),
        "glitches": _columns(run, rows),
        "logSteps": _LOG_STEPS,
        "asked": np.searchsorted(rows, asked).tolist(),
        "examples": {
            "total": len(run.lesson.in_force) if run.lesson else 0,
            "glitches": np.searchsorted(rows, examples["row"]).tolist(),
            "labels": examples["label"].tolist(),
            "typed": examples["confidence"].isna().tolist(),
        },
        "classes": _classes(run, rows) if has_classes(run) else None,
        "scans": _scans(run, pictured, rows),
        "steps": STEPS,
        "lowestFrequency": run.config.signal.low_frequency,
        "snrSteps": SNR_STEPS,
        "maps": {name: _map(name, chart, rows, len(run.cluster)) for name, chart in maps.items()},
        "rates": _rates(run) if has_timeline(run) else None,
    }


def _columns(run: Run, rows: np.ndarray) -> dict[str, Any]:
    table = run.assignments.iloc[rows]
    logs = np.log(np.maximum(table[["snr", "peak_frequency", "duration"]], 1e-6))
    return {
        "kept": _packed(np.packbits(np.bincount(rows, minlength=len(run.cluster)), bitorder="little"), "uint8"),
        "time": _packed(table["gps_time"], "float64"),
        "cluster": _packed(
            pd.Index(run.clusters["name"]).get_indexer(table["cluster"]), np.min_scalar_type(len(run.clusters)).name
        ),
        "permille": _packed(np.rint(1000 * table["probability"]), "uint16"),
        **{name: _packed(np.rint(_LOG_STEPS * logs[name].clip(upper=15.9)), "int16") for name in logs},
    }


def _listed_examples(run: Run) -> pd.DataFrame:
    """A person's come before a machine's."""
    examples = (run.lesson or blank_supervision(run.clustering)).in_force
    return examples.sort_values("confidence", key=pd.Series.notna, kind="stable").head(_MOST_EXAMPLES)


def _classes(run: Run, rows: np.ndarray) -> dict[str, Any]:
    """The standard class that each family and each glitch looks like."""
    table = run.assignments.iloc[rows]
    numbers, names = pd.factorize(table["looks_like"].fillna(""))
    percent = np.rint(100 * table["looks_like_probability"].fillna(0))
    return {
        "names": names.tolist(),
        "ofFamilies": run.clusters["looks_like"].fillna("").tolist(),
        "columns": {"number": _packed(numbers, "uint8"), "percent": _packed(percent, "uint8")},
    }


def _scans(run: Run, pictured: np.ndarray, rows: np.ndarray) -> dict[str, Any]:
    scans = scans_of(run, pictured)
    views = scan_views(scans)
    distinct = {view: number for number, view in enumerate(dict.fromkeys(views))}
    return {
        "shape": [ROWS, COLUMNS],
        "colours": list(colour_table(256)),
        "views": [{"q": view.q, "svg": svg(scan_chart(view, np.zeros((1, 1))), "thumbnail")} for view in distinct],
        "columns": {
            "glitch": _packed(np.searchsorted(rows, pictured), "uint32"),
            "view": _packed([distinct[view] for view in views], "uint16"),
            "peak": _packed(scan_peaks(scans), "float32"),
            "recorded": _packed(has_scan(run)[pictured], "uint8"),
            "levels": _packed(scans.view(STORED)["levels"], "uint8"),
        },
    }


def _map(name: str, chart: Chart, rows: np.ndarray, count: int) -> dict[str, Any]:
    """The glitchgram's dots follow from the columns and its axes. Other maps give each row's place from the top left.

    That is in the steps of the chart's paths, and 0 for a glitch that has no dot.
    """
    if name == "glitchgram":
        return {"radii": dot_radii(chart), "limits": [chart.x.low, chart.x.high, chart.y.low, chart.y.high]}
    across, down = np.zeros((2, count))
    for mark in (mark for mark in chart.marks if isinstance(mark, Dots)):
        across[mark.rows] = chart.x.fraction(mark.x)
        down[mark.rows] = 1 - chart.y.fraction(mark.y)
    places = {key: _packed(np.rint(STEPS * part[rows]), "uint16") for key, part in (("x", across), ("y", down))}
    return {"radii": dot_radii(chart), "places": places}


def _rates(run: Run) -> dict[str, list[float]]:
    line = timeline(run)
    return {"edges": line.edges.tolist(), "hours": np.nan_to_num(line.hours).tolist()}


def _leaps(gps: np.ndarray) -> list[list[float]]:
    """Each value that GPS - UTC takes in the run, after the first glitch that has it."""
    offsets, first = np.unique(np.rint(gps - (to_utc(gps) - to_utc(0)) / np.timedelta64(1, "s")), return_index=True)
    return np.column_stack([np.floor(gps[first]), offsets]).tolist()


def _packed(values: ArrayLike, kind: str) -> list[str]:
    """The name of a typed array, and its little-endian bytes in base64."""
    data = np.asarray(values).astype(np.dtype(kind).newbyteorder("<")).tobytes()
    return [f"{kind.capitalize()}Array", base64.b64encode(data).decode()]
