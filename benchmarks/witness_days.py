"""The challenge's days with auxiliary channels, each made and clustered once and then kept; and a stopwatch."""

import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
from sets import CHALLENGE, STORE

import glitchclust

sys.path.append(str(CHALLENGE))
import day  # noqa: E402


def make_day(seed: int, varied: bool = False, channels: int = 300) -> Path:
    """A varied day has the same glitches as the plain one, and other shares, lags and scatters."""
    folder = STORE / f"day-{seed}-{channels}{'-varied' * varied}"
    if not (folder / "answers.csv").exists():
        rng = np.random.default_rng(seed)
        others = [
            (label, min(share * rng.uniform(0.6, 1.5), 1), rng.uniform(-2, 2), scatter * 2 ** rng.uniform(-1, 1), rate)
            for label, share, _, scatter, rate in day.WITNESSES
        ]
        day.write_day(folder, seed, channels, others if varied else day.WITNESSES)
    return folder


def clustered(seed: int) -> Path:
    folder = STORE / f"day-{seed}-run"
    if not folder.exists():
        glitchclust.run(snippets=make_day(seed) / "snippets.h5", out=folder, workers=1)
    return folder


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
