"""The share of a run that more cores cannot shorten, and the speed-up that follows from the time of each task."""

import atexit
import heapq
import json
import multiprocessing
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from stopwatch import command, flags, heading, row, run_words, seconds

_RECORD = Path("tasks.json")
_CORES = 2, 8, 32, 64


def cores() -> None:
    _shares(strain=False)


def cores_strain() -> None:
    _shares(strain=True)


def _shares(strain: bool) -> None:
    from sets import inputs  # not at the top, since the timed command imports this module
    from speed_inputs import glitches

    words = run_words(*flags(inputs(glitches(20_000, strain))))
    command(*words)  # so that neither timed run waits for the disk
    (alone, stages), (paired, costs) = (_recorded(*words, "--workers", workers) for workers in (1, 2))
    tasks, fork = stages["tasks"], mean(costs["forks"])
    unshared, handed = alone - sum(map(sum, tasks)), mean(costs["handed"]) * sum(map(len, tasks))
    serial = unshared + handed
    heading(f"20,000 {'in strain' if strain else 'snippets'}", "Not shared out", "Receiving results", "Serial share")
    row(f"{alone:.1f} s on one core", f"{unshared:.2f} s", f"{handed:.2f} s", f"{serial / alone:.1%}")
    heading("Measured on 2 cores", *(f"Implied on {count}" for count in _CORES))
    implied = [serial + sum(_finish(stage, count, fork) for stage in tasks) for count in _CORES]
    row(*(f"{each:.1f} s, {alone / each:.1f}×" for each in (paired, *implied)))


def _finish(tasks: list[float], workers: int, fork: float) -> float:
    """When a stage ends, if the workers are forked in turn, and then each takes the next task."""
    count = min(workers, len(tasks))
    free = [(count - 1) * fork] * count
    for task in tasks:
        heapq.heapreplace(free, free[0] + task)
    return max(free, default=0)


def _recorded(*words: object) -> tuple[float, dict[str, Any]]:
    path = {"PYTHONPATH": str(Path(__file__).resolve().parent)}
    elapsed = seconds(lambda: command(*words, first="import speed_cores; speed_cores.record()", **path), 1)
    return elapsed, json.loads(_RECORD.read_text())


def record() -> None:
    """Within the command: note the seconds of each task, of each fork, and of the CPU that receives each result."""
    from glitchclust.base import parallel

    notes: dict[str, list[Any]] = {"tasks": [], "forks": [], "handed": []}
    parallel_map, forked = parallel.parallel_map, multiprocessing.get_context("fork").Process

    def timed(function: Callable[..., Any], times: list[float], clock: Callable[[], float]) -> Callable[..., Any]:
        def call(*given: Any) -> Any:
            start, result = clock(), function(*given)
            times.append(clock() - start)
            return result

        return call

    def stage(task: Callable[[Any], Any], items: Sequence[Any], *given: Any, **options: Any) -> list[Any]:
        notes["tasks"].append(times := [])
        return parallel_map(timed(task, times, time.perf_counter), items, *given, **options)

    parallel.parallel_map = stage
    parallel._ask = timed(parallel._ask, notes["handed"], time.thread_time)
    forked.start = timed(forked.start, notes["forks"], time.perf_counter)
    atexit.register(lambda: _RECORD.write_text(json.dumps(notes)))
