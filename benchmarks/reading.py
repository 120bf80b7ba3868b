"""What reading costs: python benchmarks/reading.py [strain|triggers]

`strain` searches files like GWOSC's at 16384 Hz, and needs 4 GB of temporary space.
"""

import argparse
import contextlib
import tempfile
from pathlib import Path

import h5py
import lal
import lalframe
import numpy as np
import pandas as pd
from scipy.signal import lfilter
from speed import command, seconds

START, RATE, FILE_SECONDS = 1_300_000_000, 16384, 4096
CHANNEL = "L1:GWOSC-16KHZ_R1_STRAIN"


def noise(number: int, duration: int) -> np.ndarray:
    """Red noise in float64, which gzip shrinks by 4% as it does real strain, with a glitch every two minutes."""
    white = np.random.default_rng(number).standard_normal(duration * RATE)
    cycles = np.arange(-RATE // 8, RATE // 8) * 150 / RATE
    pulse = np.exp(-(cycles**2) / 2) * np.cos(2 * np.pi * cycles)
    for first in range(30 * RATE, len(white) - RATE, 120 * RATE):
        white[first : first + len(pulse)] += 25 * pulse / np.linalg.norm(pulse)
    return lfilter([1e-21], [1, -0.9], white)


def write_hdf5(path: Path, start: int, samples: np.ndarray) -> None:
    with h5py.File(path, "w") as file:
        storage = {"chunks": (4096,), "compression": "gzip", "compression_opts": 1, "fletcher32": True}
        file.create_dataset("strain/Strain", data=samples, **storage).attrs.update(Xstart=start, Xspacing=1 / RATE)


def write_gwf(path: Path, start: int, samples: np.ndarray) -> None:
    series = lal.CreateREAL8TimeSeries(CHANNEL, lal.LIGOTimeGPS(start), 0, 1 / RATE, lal.Unit(""), len(samples))
    series.data.data = samples
    frame = lalframe.FrameNew(series.epoch, len(samples) / RATE, "benchmark", 0, 0, 0)
    lalframe.FrameAddREAL8TimeSeriesProcData(frame, series)
    lalframe.FrameWrite(frame, str(path))


def read_hdf5(path: Path) -> None:
    with h5py.File(path) as file:
        file["strain/Strain"][()]


def read_gwf(path: Path) -> None:
    lalframe.FrFileReadREAL8TimeSeries(lalframe.FrFileOpenURL(str(path)), CHANNEL, 0)


def timed_run(*options: object) -> tuple[float, float]:
    """The wall time and the peak memory in GiB of a whole run."""
    peaks = []
    return seconds(lambda: peaks.append(command("run", *options, "--out", "run", "--overwrite"))), max(peaks)


def strain(count: int) -> None:
    print(
        "| Format | Bare read | One file | Each further file | Over the bare read | Peak memory |\n" + "|---" * 6 + "|"
    )
    for suffix, write, read in (("hdf5", write_hdf5, read_hdf5), ("gwf", write_gwf, read_gwf)):
        starts = [START + number * FILE_SECONDS for number in range(count)]
        paths = [Path(f"L-L1_TEST-{start}-{FILE_SECONDS}.{suffix}") for start in starts]
        for number, path in enumerate(paths):
            write(path, starts[number], noise(number, FILE_SECONDS))
        bare = seconds(lambda: read(paths[0]))  # noqa: B023 - called at once
        (one, _), (every, peak) = timed_run("--strain", paths[0]), timed_run("--strain", *paths)
        further = (every - one) / (count - 1)
        print(f"| {suffix} | {bare:.2f} s | {one:.1f} s | {further:.2f} s | {further / bare:.2f} | {peak:.2f} GiB |")
        for path in paths:
            path.unlink()


def triggers(rows: int) -> None:
    """A month's table, of which the strain covers a few rows, against a table of only those."""
    write_hdf5(Path("short.hdf5"), START, noise(0, 64))
    random = np.random.default_rng(0)
    columns = {"snr": random.uniform(5, 50, rows), "frequency": random.uniform(10, 2000, rows)}
    table = pd.DataFrame({"gps_time": START + 2.5 * np.arange(rows), **columns, "q": random.uniform(4, 64, rows)})
    for count in (26, rows):
        table[:count].assign(label="Blip").to_csv("triggers.csv", index=False, float_format="%.4f")
        wall, peak = timed_run("--strain", "short.hdf5", "--triggers", "triggers.csv")
        print(f"{count:,} rows, {Path('triggers.csv').stat().st_size / 1e6:.0f} MB: {wall:.1f} s, {peak:.2f} GiB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["strain", "triggers"])
    parser.add_argument("--files", type=int, default=4)
    parser.add_argument("--rows", type=int, default=1_000_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        if given.part != "triggers":
            strain(given.files)
        if given.part != "strain":
            triggers(given.rows)
