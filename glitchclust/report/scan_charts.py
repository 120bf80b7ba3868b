"""Single glitches, drawn from the scans that a run keeps."""

import numpy as np

from glitchclust.report.axis import Axis, time_axis
from glitchclust.report.chart import Chart, Image
from glitchclust.runs.run import Run
from glitchclust.waveform.likelihood import spectra_of
from glitchclust.waveform.measure import MEASURES
from glitchclust.waveform.scans import LEVELS, View, record_scans, scan_levels, scan_peaks, scan_views


def has_scan(run: Run) -> np.ndarray:
    """Whether a scan of each glitch's data was kept. Runs of format 1 have none."""
    return scan_peaks(run.glitches.scans) > 0


def scans_of(run: Run, rows: np.ndarray) -> np.ndarray:
    """Where none was kept, a scan of the stored fit stands in."""
    scans = run.glitches.scans[rows]
    missing = scan_peaks(scans) == 0
    if missing.any():
        fitted = rows[missing]
        rate = run.glitches.sample_rate
        measures = {name: run.glitches[name][fitted] for name in MEASURES}
        measures["window_time"] = measures["gps_time"]
        band = (run.config.signal.low_frequency, rate / 2)
        scans[missing] = record_scans(spectra_of(run.waveforms(fitted)), rate, band, measures)
    return scans


def scan_charts(scans: np.ndarray) -> list[Chart]:
    return [scan_chart(view, levels) for view, levels in zip(scan_views(scans), scan_levels(scans), strict=True)]


def scan_chart(view: View, levels: np.ndarray) -> Chart:
    y = Axis("Frequency (Hz)", view.low, view.high, "log")
    return Chart(f"Q-scan, Q = {view.q:.0f}", time_axis(view.span / 2), y, [Image(levels / (LEVELS - 1))])
