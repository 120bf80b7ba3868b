"""CPU seconds to write a report, and to draw its charts with our renderers and with matplotlib.

python benchmarks/report.py RUN_DIR

Each figure is the least of three, each in a new process, with its imports and without loading the run.
"""

import io
import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import glitchclust

REPEATS = 3


def whole_report(run, folder):
    """With the run's workers, and with the compiled code loaded, as it is by the end of a run."""
    qscan_of_a_prototype(run)
    start = cpu_seconds()
    from glitchclust.report import write_report

    write_report(run, folder)
    return cpu_seconds() - start


def qscan_of_a_prototype(run):
    from glitchclust.signal.qscan import best_q

    waveform = next(iter(run.prototypes.values())).waveform
    best_q(waveform, run.glitches.sample_rate, (100, 200), (5,), np.array([0.9, 1.1]))


def cpu_seconds():
    return time.process_time() + sum(os.times()[2:4])


def pictures(run):
    """The charts of each PNG file."""
    from glitchclust.report.writing import charts_of

    charts = charts_of(run)
    of_families = [family.in_file for family in charts.families]
    return [*of_families, *([chart] for chart in charts.overall.values()), *[charts.traces] * bool(charts.traces)]


def page_charts(run):
    """All but the thumbnails."""
    from glitchclust.report.writing import charts_of

    views = ("snr", "typical", "oddest", "signs", *["rate"] * run.has_times)
    further = [getattr(family, view) for family in charts_of(run).families for view in views]
    return [chart for picture in pictures(run) for chart in picture] + further


def by_matplotlib(charts, kind):
    """With a fixed layout, which is its quickest."""
    from matplotlib.figure import Figure

    from glitchclust.report.drawing import draw

    figure = Figure((4.1 * len(charts), 3), dpi=100)
    for chart, ax in zip(charts, figure.subplots(1, len(charts), squeeze=False)[0], strict=True):
        ax.xaxis.set_label_coords(0.5, -0.1)
        ax.yaxis.set_label_coords(-0.1, 0.5)
        draw(chart, ax)
    figure.savefig(io.BytesIO(), format=kind, **({"pil_kwargs": {"compress_level": 1}} if kind == "png" else {}))


def timed(items, action):
    start = time.process_time()
    for item in items:
        action(item)
    return time.process_time() - start


def png_ours(run, folder):
    from glitchclust.report.pictures import write_panels

    return timed(pictures(run), lambda charts: write_panels(charts, folder / "picture.png"))


def png_matplotlib(run, _):
    return timed(pictures(run), lambda charts: by_matplotlib(charts, "png"))


def svg_ours(run, _):
    from glitchclust.report.svg import svg

    return timed(page_charts(run), svg)


def svg_matplotlib(run, _):
    return timed(page_charts(run), lambda chart: by_matplotlib([chart], "svg"))


def measure(job, run_dir):
    run = glitchclust.load(run_dir)
    with tempfile.TemporaryDirectory() as folder:
        return job(run, Path(folder))


if __name__ == "__main__":
    print(glitchclust.load(sys.argv[1]))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for job in (whole_report, png_ours, png_matplotlib, svg_ours, svg_matplotlib):
            seconds = min(pool.submit(measure, job, sys.argv[1]).result() for _ in range(REPEATS))
            print(f"{job.__name__:15} {seconds:.2f} s")
