"""Tasks of work on Dask's workers: those of a running scheduler, or jobs that are submitted to a batch system."""

import logging
import queue
import threading
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import one_line, source_digest
from glitchclust.config.sections import Config
from glitchclust.observe.batch_jobs import submitted
from glitchclust.observe.tasks import Extracted, Task

log = logging.getLogger(__name__)

CONNECT_SECONDS = 10
_PATIENCE_SECONDS = 60  # without a worker, before a warning
_SET_UP = threading.Lock()


def on_dask(tasks: dict[int, Task], config: Config) -> Generator[tuple[int, Extracted], None, None]:
    """Each task's number and result, as they finish. Dask repeats the tasks of a worker that dies."""
    if not find_spec("distributed") or (config.batch.system and not find_spec("dask_jobqueue")):
        raise GlitchclustError("a scheduler or a batch system needs Dask: install glitchclust[dask]")
    try:
        with _client(config) as client:
            log.info("sending %d task to Dask; workers so far: %d", len(tasks), len(client.nthreads()))
            futures = [client.submit(_perform, *entry, source_digest(), pure=False) for entry in tasks.items()]
            for future in _as_completed(futures, client, config):
                yield future.result()
                future.release()
    except GlitchclustError:
        raise
    except Exception as error:  # a lost scheduler, or a task that kills its workers
        raise GlitchclustError(f"Dask ({config.scheduler or config.batch.system}): {one_line(error)}") from error


def _as_completed(futures: list[Any], client: Any, config: Config) -> Iterator[Any]:
    """The futures as they finish, unless there is no worker for too long: none came, or all have gone."""
    finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
    for future in futures:
        future.add_done_callback(finished.put)
    hint = f"the jobs' logs are in {_logs(config)}" if config.batch.system else f"start some for {config.scheduler}"
    for _ in futures:
        seen, warned = time.monotonic(), False
        while True:
            with suppress(queue.Empty):
                future = finished.get(timeout=min(config.batch.wait, 5))
                break
            if client.nthreads():
                seen = time.monotonic()
            elif (alone := time.monotonic() - seen) >= config.batch.wait:
                raise GlitchclustError(
                    f"there has been no Dask worker for {config.batch.wait:g} s (batch.wait): {hint}"
                )
            elif alone >= _PATIENCE_SECONDS and not warned:
                log.warning("there is no Dask worker, and the run will wait %g s for one: %s", config.batch.wait, hint)
                warned = True
        yield future


def _logs(config: Config) -> Path:
    return (config.cache or Path(".glitchclust-cache")).absolute() / "batch-logs"


def _perform(number: int, task: Task, code: str) -> tuple[int, Extracted]:
    """What a worker does, on any of its threads."""
    if code != source_digest():
        raise GlitchclustError("a Dask worker has another version of glitchclust: install the same one, and restart it")
    with _SET_UP:
        threadpool_limits(1)
    return number, task()


@contextmanager
def _client(config: Config) -> Iterator[Any]:
    import distributed

    with ExitStack() as stack:
        address = config.scheduler or stack.enter_context(submitted(config.batch, _logs(config)))
        try:
            client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except OSError as error:
            raise GlitchclustError(f"no Dask scheduler answered at {address} within {CONNECT_SECONDS} s") from error
        try:
            yield client
        finally:
            client.close()
