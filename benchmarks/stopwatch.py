"""How the speed benchmarks time a job, and print what they find."""

import compileall
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from typing import Any

import psutil

import glitchclust
from glitchclust.base.cores import cores

CORES = cores()
_LOOK_SECONDS = 0.05


def seconds(job: Callable[[], object], repeats: int = 3) -> float:
    """The median wall time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return median(times)


def as_installed() -> None:
    """Installing a package compiles its Python, which a checkout may otherwise do again at each start."""
    compileall.compile_dir(Path(glitchclust.__file__).parent, quiet=1)


def command(*words: object, first: str = "pass", **environment: str) -> None:
    """Run the command with no finished work to reuse. The Python statement `first` runs before it."""
    with _started(words, first, environment):
        pass


def peak_memory(*words: object) -> float:
    """Run the command, and return the most GiB that its processes held together. What they share counts once."""
    peak = 0
    with _started(words, "pass", {}) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_full_info().pss for one in (process, *process.children(True))))
            time.sleep(_LOOK_SECONDS)
    return peak / 2**30


@contextmanager
def _started(words: Sequence[object], first: str, environment: dict[str, str]) -> Iterator[psutil.Popen]:
    shutil.rmtree(".glitchclust-cache", ignore_errors=True)
    line = [sys.executable, "-c", f"{first}; from glitchclust.cli import main; main()", "-q", *map(str, words)]
    with psutil.Popen(line, env=os.environ | environment, stdout=subprocess.DEVNULL) as process:
        yield process
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, line)


def run_words(*options: object) -> list[object]:
    return ["run", *options, "--out", "run", "--overwrite"]


def flags(options: dict[str, Any]) -> list[object]:
    return [word for name, value in options.items() for word in (f"--{name}", value)]


def heading(*columns: str) -> None:
    print()
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
