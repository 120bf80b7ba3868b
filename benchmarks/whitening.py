"""CPU time to whiten and to search strain in memory, beside one bare gzip read: python benchmarks/whitening.py"""

import io
import time
from collections.abc import Callable

import h5py
import numpy as np

from glitchclust.base.records import Series
from glitchclust.config.sections import SignalConfig
from glitchclust.signal.strain import search, windows_at
from glitchclust.simulate.noise import USUAL_NOISE

START, SECONDS, MARGIN = 1_400_000_000 - 28, 600, 44  # one piece of work, with its margins


def cpu_seconds(job: Callable[[], object]) -> float:
    """The best of three, so that compiling does not count."""
    spent = []
    for _ in range(3):
        before = time.process_time()
        job()
        spent.append(time.process_time() - before)
    return min(spent)


def main() -> None:
    rng, config, span = np.random.default_rng(0), SignalConfig(), (START + MARGIN, START + SECONDS - MARGIN)
    slow = Series(START, 4096, USUAL_NOISE.colour(rng.standard_normal(SECONDS * 4096, np.float32)))
    times = np.arange(*span, 12.0)
    print(f"whitening: {cpu_seconds(lambda: windows_at(slow, times, config)) / len(times) * 1e3:.2f} ms a glitch")
    fast = Series(START, 16384, 1e-21 * rng.standard_normal(SECONDS * 16384))
    with h5py.File(io.BytesIO(), "w", rdcc_nbytes=0) as file:
        stored = file.create_dataset("strain", data=fast.samples[: 64 * 16384], chunks=(4096,), compression="gzip")
        reading = cpu_seconds(lambda: stored[()]) * 4096 / 64
    searching = cpu_seconds(lambda: search(fast, config, span)) * 4096 / (span[1] - span[0])
    print(f"4096 s at 16384 Hz: {searching:.2f} s to search, {reading:.2f} s to read")


if __name__ == "__main__":
    main()
