"""What reading costs: the parts `day` and `long_table` of speed.py."""

from functools import partial
from pathlib import Path

import h5py
import lal
import lalframe
import numpy as np
import pandas as pd
from scipy.signal import lfilter
from sets import STORE
from stopwatch import command, heading, peak_memory, row, run_words, seconds

START = 1_300_000_000
RATE = 16384
FILE_SECONDS = 4096
FILES = 2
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
    words = run_words(*options)
    return seconds(partial(command, *words)), peak_memory(*words)


def day_files(suffix: str) -> list[Path]:
    """Files like GWOSC's at 16384 Hz, of 0.5 GB each."""
    (folder := STORE / "day").mkdir(parents=True, exist_ok=True)
    starts = [START + number * FILE_SECONDS for number in range(FILES)]
    paths = [folder / f"L-L1_TEST-{start}-{FILE_SECONDS}.{suffix}" for start in starts]
    for number, path in enumerate(paths):
        if not path.exists():
            write = write_gwf if suffix == "gwf" else write_hdf5
            draft = folder / f"draft.{suffix}"
            write(draft, starts[number], noise(number, FILE_SECONDS))
            draft.rename(path)
    return paths


def day() -> None:
    heading("Format", "Bare read", "One file", "Each further file", "Over the bare read", "Peak memory")
    for name, suffix, read in ("HDF5", "hdf5", read_hdf5), ("GWF", "gwf", read_gwf):
        paths = day_files(suffix)
        bare = seconds(partial(read, paths[0]))
        (one, _) = timed_run("--strain", paths[0])
        (every, peak) = timed_run("--strain", *paths)
        further = (every - one) / (FILES - 1)
        row(name, f"{bare:.2f} s", f"{one:.1f} s", f"{further:.2f} s", f"{further / bare:.2f}×", f"{peak:.2f} GiB")


def long_table(rows: int = 1_000_000) -> None:
    """A month's table, of which the strain covers a few rows, against a table of only those."""
    write_hdf5(Path("short.hdf5"), START, noise(0, 64))
    random = np.random.default_rng(0)
    columns = {"snr": random.uniform(5, 50, rows), "frequency": random.uniform(10, 2000, rows)}
    table = pd.DataFrame({"gps_time": START + 2.5 * np.arange(rows), **columns, "q": random.uniform(4, 64, rows)})
    heading("Rows of triggers", "CSV", "Time", "Peak memory")
    for count in (26, rows):
        table[:count].assign(label="Blip").to_csv("triggers.csv", index=False, float_format="%.4f")
        wall, peak = timed_run("--strain", "short.hdf5", "--triggers", "triggers.csv")
        row(f"{count:,}", f"{Path('triggers.csv').stat().st_size / 1e6:.0f} MB", f"{wall:.1f} s", f"{peak:.2f} GiB")
