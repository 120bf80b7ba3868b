"""How the speed benchmarks time a job, and print what they find."""

import compileall
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import glitchclust

CORES = len(os.sched_getaffinity(0))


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


def command(*words: object, under: tuple[str, ...] = (), **environment: str) -> float:
    """Run the command with no finished work to reuse, and return its peak memory in GiB."""
    shutil.rmtree(".glitchclust-cache", ignore_errors=True)
    # A child's own figure would count the memory of this process, which it starts as a copy of.
    peak = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
    line = [*under, sys.executable, "-c", f"{peak}; from glitchclust.cli import main; main()", "-q", *map(str, words)]
    printed = subprocess.run(line, env=os.environ | environment, stdout=subprocess.PIPE, text=True, check=not under)
    return int(printed.stdout.split("VmHWM:")[1].split()[0]) / 2**20


def flags(options: dict[str, Any]) -> list[object]:
    return [word for name, value in options.items() for word in (f"--{name}", value)]


def heading(*columns: str) -> None:
    print()
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
