"""Raw frames of 64 s: python benchmarks/witness_frames.py [channels] [span]    both by default

channels  2,000 of them, against a bare read
span      the memory for ever more frames, with one channel of each rate
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import lal
import lalframe
import numpy as np
import pandas as pd
from sets import STORE

START = 1_300_000_000 // 1024 * 1024
FRAME_SECONDS = 64
COUNTS = {16: 1500, 256: 420, 512: 60, 2048: 18, 16384: 2}  # channels at each rate
RATES = {f"L1:AUX-AT_{rate}_{number:04}": rate for rate, count in COUNTS.items() for number in range(count)}
FEW_RATES = {name: rate for name, rate in RATES.items() if name.endswith("_0000")}
COUNTER = "L1:AUX-AT_16_0000"
SEER = "L1:AUX-AT_512_0000"


def glitch_offsets(frame: int) -> np.ndarray:
    return np.array([8, 24, 40, 56]) + np.random.default_rng([frame, 1]).uniform(-2, 2, 4)


def frame_file(frame: int, rates: dict[str, int]) -> Path:
    """A third of the slow channels are constant, as settings are. One counter and one fast channel see the glitches."""
    start = START + frame * FRAME_SECONDS
    path = STORE / f"raw-frames-{len(rates)}" / f"L-R-{start}-{FRAME_SECONDS}.gwf"
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(frame)
    contents = lalframe.FrameNew(lal.LIGOTimeGPS(start), FRAME_SECONDS, "benchmark", 0, 0, 0)
    for number, (name, rate) in enumerate(rates.items()):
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


def measured(*words: object) -> str:
    """The CPU time and the peak memory of the whole command, on one core."""
    # The peak that the system reports for a child may be its parent's.
    script = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))\n"
    script += "from glitchclust.cli import main; main()"
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    line = [sys.executable, "-c", script, "-q", *map(str, words), "--workers", "1"]
    status = subprocess.run(line, capture_output=True, text=True, check=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return f"{seconds:.2f} CPU s, {int(status.split('VmHWM:')[1].split()[0]) >> 10} MiB"


def searched(paths: list[Path], *options: str) -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        times = [START + frame * FRAME_SECONDS + glitch_offsets(frame) for frame in range(len(paths))]
        pd.DataFrame({"gps_time": np.concatenate(times)}).to_csv(folder / "glitches.csv", index=False)
        usage = measured("witness", folder / "glitches.csv", "--aux", *paths, "--out", folder / "out", *options)
        return f"{usage}, found {sorted(pd.read_csv(folder / 'out/witnesses.csv').channel)}"


def channels() -> None:
    for count in 4, 16:
        paths = [frame_file(frame, RATES) for frame in range(count)]
        print(f"{count} frames: a bare read takes {bare_read(paths):.1f} CPU s", flush=True)
        print("  all 2,000 channels:", searched(paths), flush=True)
        print("  200 of them:", searched(paths, "--channels", "*0"), flush=True)


def span() -> None:
    for count in 16, 32, 64:
        print(f"{count} frames:", searched([frame_file(frame, FEW_RATES) for frame in range(count)]), flush=True)


if __name__ == "__main__":
    searched([frame_file(0, FEW_RATES)])  # which may compile
    jobs = {job.__name__: job for job in (channels, span)}
    for name in sys.argv[1:] or jobs:
        jobs[name]()
