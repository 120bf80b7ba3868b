"""The pictures of a family against a channel."""

from dataclasses import replace

import numpy as np

from glitchclust.report.axis import Axis, axis_around, axis_from_zero
from glitchclust.report.chart import FAINT, INK, Chart, Dots, Lines, Mark, bars
from glitchclust.report.scan_charts import scan_chart
from glitchclust.runs.witness_searches import Arch, Coincidence, Dependence, Finding, Fringe
from glitchclust.timing.value_ranges import within_ranges
from glitchclust.waveform.scans import View

FRINGE_COLOUR = "#ff4d4d"  # stands out from every colour of a Q-scan


def lag_chart(found: Coincidence) -> Chart:
    """The bars within the window are dark."""
    edges = found.lag_edges
    within = np.abs(_middles(edges) - found.lag) < found.window / 2
    x = Axis("Channel's time − glitch's time (s)", edges[0], edges[-1])
    y = axis_from_zero("Glitches", found.lag_counts, "count")
    return Chart(_title(found), x, y, _two_tone_bars(edges, found.lag_counts, within))


def dependence_charts(found: Dependence) -> list[Chart]:
    """Of the rate, with dark bars at the values at which the family comes; and of the peak frequency."""
    label = f"Channel's value ({found.unit})" if found.unit not in ("", "NONE") else "Channel's value"
    charts = []
    if len(found.rates):
        edges = found.edges
        within = within_ranges(_middles(edges), found.ranges)
        x, origin = _value_axis(label, edges)
        y = axis_from_zero("Glitches an hour", found.rates)
        charts.append(Chart(_title(found), x, y, _two_tone_bars(edges - origin, found.rates, within)))
    if len(found.values):
        x, origin = _value_axis(label, found.values)
        y = axis_around("Peak frequency (Hz)", found.frequencies)
        charts.append(Chart(_title(found), x, y, [_dots(found.values - origin, found.frequencies, INK)]))
    return charts


def fringe_charts(found: Fringe) -> list[Chart]:
    """A few members under the predicted fringe, then all members against it."""
    multiple = found.harmonic or found.scale
    matched = np.abs(np.log(found.observed / found.predicted * multiple / found.scale)) <= found.tolerance
    y = axis_from_zero("Peak frequency (Hz)", found.observed)
    x = replace(y, label="Predicted fringe (Hz)")
    line = np.array([0, y.high])
    sides = [(~matched & (found.predicted < x.high), FAINT), (matched, INK)]
    dots = [_dots(found.predicted[side], found.observed[side], colour) for side, colour in sides]
    overall = Chart("Members; the dark ones match", x, y, [Lines(line, line[None], FRINGE_COLOUR), *dots])
    return [*map(_arch_chart, found.arches), overall]


def _arch_chart(arch: Arch) -> Chart:
    scan = scan_chart(View(*arch.view), arch.levels)
    fringe = np.maximum(arch.fringe, scan.y.low / 2)  # a log axis has no place for a standstill
    return replace(
        scan, title=f"GPS {arch.time:.3f}", marks=[*scan.marks, Lines(arch.offsets, fringe[None], FRINGE_COLOUR, 1.6)]
    )


def _value_axis(label: str, values: np.ndarray) -> tuple[Axis, float]:
    """And what is taken off the values, if they differ only in their last figures."""
    swing = np.ptp(values)
    origin = 0.0
    if 0 < 1000 * swing < np.abs(values).max():
        origin = round(float(np.median(values)), -int(np.ceil(np.log10(swing))))
        label = f"{label} {'−' if origin > 0 else '+'} {abs(origin):,.12g}"
    return axis_around(label, values - origin), origin


def _two_tone_bars(edges: np.ndarray, heights: np.ndarray, is_dark: np.ndarray) -> list[Mark]:
    return [bars(edges, 0 * heights, heights * part, colour) for part, colour in ((~is_dark, FAINT), (is_dark, INK))]


def _dots(x: np.ndarray, y: np.ndarray, colour: str) -> Dots:
    return Dots(np.arange(len(x)), x, y, colour)


def _middles(edges: np.ndarray) -> np.ndarray:
    return (edges[:-1] + edges[1:]) / 2


def _title(found: Finding) -> str:
    return f"{found.family}: {found.channel}"
