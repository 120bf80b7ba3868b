"""What it costs to open 32 s of strain and a few triggers, in a process that stays up. CPU milliseconds."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np
from gwpy.timeseries import TimeSeries
from reading import CHANNEL, START
from stopwatch import heading, row

from glitchclust.config.parsing import make_config
from glitchclust.inputs.strain import recent
from glitchclust.inputs.strain.opening import open_strain
from glitchclust.inputs.tables.triggers import read_triggers


def milliseconds(job: Callable[[], object]) -> str:
    costs = []
    for _ in range(51):
        recent.forget()  # live data is new each time
        start = time.process_time()
        job()
        costs.append(time.process_time() - start)
    return f"{1000 * median(costs):.1f}"


def main(folder: Path) -> None:
    heading("Input", "CPU ms")
    for rate in 4096, 16384:
        series = TimeSeries(np.random.default_rng(0).normal(0, 1e-21, 32 * rate), t0=START, dt=1 / rate, name=CHANNEL)
        paths = {"HDF5, gzip": folder / f"{rate}.h5", "GWF, gzip": folder / f"{rate}.gwf"}
        for path in paths.values():
            series.write(path)
        for name, given in ({"TimeSeries": series} | paths).items():
            row(f"{name}, {rate} Hz, opened", milliseconds(lambda given=given: open_strain(given)))
            row("and read", milliseconds(lambda given=given: open_strain(given).read(START, START + 32)))
    times = START + np.array([10.0, 16.0, 20.0])
    (folder / "triggers.csv").write_text("gps_time,snr\n" + "".join(f"{time},8\n" for time in times))
    for name, given in ("Times in an array", times), ("Triggers in CSV", folder / "triggers.csv"):
        row(name, milliseconds(lambda given=given: read_triggers(given).table))
    row("The settings", milliseconds(lambda: make_config(strain=series, triggers=times, workers=1)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
