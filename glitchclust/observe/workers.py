"""Run the tasks that are not in the cache yet."""

from collections.abc import Callable, Sequence
from contextlib import closing
from math import ceil

import numpy as np

from glitchclust.base.cores import cores
from glitchclust.base.parallel import can_fork, parallel_map
from glitchclust.base.progress import progress_bar
from glitchclust.config.sections import Config
from glitchclust.inputs.strain import recent
from glitchclust.observe.cache import Cache
from glitchclust.observe.dask_workers import on_dask
from glitchclust.observe.tasks import LONGEST_STRETCH, Extracted, SnippetTask, Task

_THREADS_ON_A_FRAME = 3  # that share a large frame in one process; Python's lock would keep further ones waiting
_TASKS_OF_A_FRAME = 24  # neighbours that are worth inflating a long frame for

Progress = Callable[[int], object]


def run_tasks(tasks: Sequence[Task], config: Config) -> list[Extracted]:
    """The result of each task, in order. Each is stored as soon as it is done, and the first error stops the rest."""
    cache = Cache(config.cache)
    stored = (cache.load(task.identity, Extracted) for task in tasks)
    results = {number: result for number, result in enumerate(stored) if result}
    if waiting := {number: task for number, task in enumerate(tasks) if number not in results}:
        cache.check_writable()
        with progress_bar("measuring", len(waiting)) as bar:
            results |= _perform(waiting, cache, config, bar.update)
    return [results[number] for number in range(len(tasks))]


def _perform(tasks: dict[int, Task], cache: Cache, config: Config, progress: Progress) -> dict[int, Extracted]:
    if not (config.scheduler or config.batch.system):
        return dict(zip(tasks, _on_this_machine(list(tasks.values()), cache, config.workers, progress), strict=True))
    results = {}
    with closing(on_dask(tasks, config)) as finished:
        for number, result in finished:
            results[number] = _stored(cache, tasks[number], result)
            progress(1)
    return results


def _on_this_machine(tasks: list[Task], cache: Cache, workers: int | None, progress: Progress) -> list[Extracted]:
    """Processes take batches of neighbouring tasks, and the threads of one share the frames that they inflate."""
    processes, batches = _batches(tasks, cores(workers))
    threads = ceil(cores(workers) / processes)

    def perform(batch: list[Task], done: Callable[[Task], object] = id) -> list[Extracted]:
        try:
            return parallel_map(lambda task: _stored(cache, task, task()), batch, threads, done, fork=False)
        finally:
            recent.forget()

    if processes == 1:
        return perform(tasks, lambda _: progress(1))
    parts = parallel_map(perform, batches, processes, lambda batch: progress(len(batch)))
    return [result for part in parts for result in part]


def _batches(tasks: list[Task], workers: int) -> tuple[int, list[list[Task]]]:
    """The number of processes, and the tasks that one takes at a time."""
    sources = [task.source for task in tasks if not isinstance(task, SnippetTask)]
    if not can_fork():
        return 1, [tasks]
    if not any(file.least_read > LONGEST_STRETCH / 2 for source in sources for file in source.files):
        return min(workers, len(tasks)), [[task] for task in tasks]
    if any(source.has_large_frames for source in sources):
        workers = ceil(workers / _THREADS_ON_A_FRAME)
    worthwhile = max(len(tasks) // _TASKS_OF_A_FRAME, 1)
    processes = min(workers, worthwhile)
    numbers = np.array_split(np.arange(len(tasks)), worthwhile // processes * processes)
    return processes, [[tasks[number] for number in some] for some in numbers]


def _stored(cache: Cache, task: Task, result: Extracted) -> Extracted:
    if not len(result.faults):  # a file that failed today may be readable tomorrow
        cache.store(task.identity, result)
    return result
