"""Raw frames of 2,000 channels, 64 s each, against a bare read: python benchmarks/witness_frames.py [FRAMES ...]"""

import sys
import tempfile
import time
from pathlib import Path

import lal
import lalframe
import numpy as np
import pandas as pd
from sets import STORE
from witness_days import measured

START = 1_300_000_000 // 1024 * 1024
FRAME_SECONDS = 64
COUNTS = {16: 1500, 256: 420, 512: 60, 2048: 18, 16384: 2}  # channels at each rate
RATES = {f"L1:AUX-AT_{rate}_{number:04}": rate for rate, count in COUNTS.items() for number in range(count)}
COUNTER = "L1:AUX-AT_16_0000"
SEER = "L1:AUX-AT_512_0000"
FOLDER = STORE / "raw-frames"


def glitch_offsets(frame: int) -> np.ndarray:
    return np.array([8, 24, 40, 56]) + np.random.default_rng([frame, 1]).uniform(-2, 2, 4)


def frame_file(frame: int) -> Path:
    """A third of the slow channels are constant, as settings are. One counter and one fast channel see the glitches."""
    start = START + frame * FRAME_SECONDS
    path = FOLDER / f"L-R-{start}-{FRAME_SECONDS}.gwf"
    if path.exists():
        return path
    FOLDER.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(frame)
    contents = lalframe.FrameNew(lal.LIGOTimeGPS(start), FRAME_SECONDS, "benchmark", 0, 0, 0)
    for number, (name, rate) in enumerate(RATES.items()):
        samples = np.rint(100 * rng.standard_normal(rate * FRAME_SECONDS)) * (rate > 16 or number % 3 > 0)
        if name == COUNTER:
            samples = 4 * frame + np.searchsorted(glitch_offsets(frame), np.arange(len(samples)) / rate)
        if name == SEER:
            samples[np.rint(glitch_offsets(frame) * rate).astype(int)] += 2000
        series = lal.CreateREAL4TimeSeries(name, start, 0, 1 / rate, lal.DimensionlessUnit, len(samples))
        series.data.data = samples.astype("f4")
        lalframe.FrameAddREAL4TimeSeriesAdcData(contents, series)
    lalframe.FrameWrite(contents, str(path))
    return path


def bare_read(paths: list[Path]) -> float:
    """The CPU seconds that LALFrame takes to decode every channel."""
    began = time.process_time()
    for path in paths:
        file = lalframe.FrFileOpenURL(str(path))
        for name in RATES:
            lalframe.FrFileReadREAL4TimeSeries(file, name, 0)
    return time.process_time() - began


def searched(paths: list[Path], *options: str) -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        times = [START + frame * FRAME_SECONDS + glitch_offsets(frame) for frame in range(len(paths))]
        pd.DataFrame({"gps_time": np.concatenate(times)}).to_csv(folder / "glitches.csv", index=False)
        usage = measured("witness", folder / "glitches.csv", "--aux", *paths, "--out", folder / "out", *options)
        return f"{usage}, found {sorted(pd.read_csv(folder / 'out/witnesses.csv').channel)}"


if __name__ == "__main__":
    searched([frame_file(0)], "--channels", SEER)  # which may compile
    for count in map(int, sys.argv[1:] or [8, 20, 40]):
        paths = [frame_file(frame) for frame in range(count)]
        print(f"{count} frames: a bare read takes {bare_read(paths):.1f} CPU s", flush=True)
        print("  all 2,000 channels:", searched(paths), flush=True)
        print("  200 of them:", searched(paths, "--channels", "*0"), flush=True)
