"""Pieces of work on Dask's workers: those of a running scheduler, or jobs that are submitted to a batch system."""

import logging
import re
import shlex
import shutil
import sys
import tempfile
import threading
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from glitchclust.errors import GlitchclustError
from glitchclust.extraction import Extracted, Piece
from glitchclust.io.cache import code_digest
from glitchclust.io.files import one_line
from glitchclust.jit import start_compiler
from glitchclust.settings import BatchSettings, Config

log = logging.getLogger(__name__)

CONNECT_SECONDS = 10
_SET_UP = threading.Lock()


def on_dask(pieces: dict[int, Piece], config: Config) -> Generator[tuple[int, Extracted], None, None]:
    """Each piece's number and result, as they finish. Dask repeats the pieces of a worker that dies."""
    if not find_spec("distributed") or (config.batch.system and not find_spec("dask_jobqueue")):
        raise GlitchclustError("a scheduler or a batch system needs Dask: install glitchclust[dask]")
    import distributed

    try:
        with _client(config) as client:
            log.info("sending %d pieces of work to Dask; workers so far: %d", len(pieces), len(client.nthreads()))
            futures = [client.submit(_perform, *entry, code_digest(), pure=False) for entry in pieces.items()]
            for future in distributed.as_completed(futures, loop=client.loop):
                yield future.result()
                future.release()
    except GlitchclustError:
        raise
    except Exception as error:  # a lost scheduler, a refused job or a piece that kills its workers
        raise GlitchclustError(f"Dask ({config.scheduler or config.batch.system}): {one_line(error)}") from error


def _perform(number: int, piece: Piece, code: str) -> tuple[int, Extracted]:
    """What a worker does, on any of its threads."""
    if code != code_digest():
        raise GlitchclustError("a Dask worker has another version of glitchclust: install the same one, and restart it")
    with _SET_UP:
        start_compiler()
        threadpool_limits(1)
    return number, piece()


@contextmanager
def _client(config: Config) -> Iterator[Any]:
    import distributed

    with ExitStack() as stack:
        address = config.scheduler or stack.enter_context(_submitted(config.batch))
        try:
            client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except OSError as error:
            raise GlitchclustError(f"no Dask scheduler answered at {address} within {CONNECT_SECONDS} s") from error
        try:
            yield client
        finally:
            client.close()


@contextmanager
def _submitted(batch: BatchSettings) -> Iterator[Any]:
    """A cluster whose jobs the batch system has accepted. They are cancelled on leaving."""
    with (
        tempfile.TemporaryDirectory(prefix=".glitchclust-keys-", dir=Path.cwd()) as keys,
        batch_cluster(batch, Path(keys)) as cluster,
    ):
        if not shutil.which(command := cluster.job_cls.submit_command):
            raise GlitchclustError(f"batch.system is {batch.system}, but this machine has no {command}")

        async def submit() -> None:
            cluster.scale(jobs=batch.jobs)
            await cluster  # without this, a refusal is only logged, and the run waits for ever

        cluster.sync(submit)
        yield cluster


def batch_cluster(batch: BatchSettings, keys: Path) -> Any:
    """A scheduler with no jobs yet. It admits only workers that can read the keys, which it puts in that folder."""
    import dask
    import dask_jobqueue

    for path in (sys.executable, str(keys)):
        if shlex.quote(path) != path:  # dask-jobqueue puts them in a shell command as they are
            raise GlitchclustError(f"{path}: batch jobs cannot use a path with spaces or a shell's special characters")
    scheduler = dask.config.get(f"jobqueue.{batch.system}.scheduler-options")
    options = {
        "job_name": "glitchclust",
        "cores": batch.cores,
        "processes": 1,
        "memory": _size(batch.memory, "batch.memory"),
        "security": True,
        "shared_temp_directory": str(keys),
        "scheduler_options": {"dashboard": False, "dashboard_address": "127.0.0.1:0"} | scheduler,
        "worker_extra_args": [*dask.config.get(f"jobqueue.{batch.system}.worker-extra-args"), "--no-dashboard"],
    }
    if batch.system == "slurm":
        directives = [match[1] for match in _parsed(batch, r"(?:#SBATCH +)?(-.+)", "--partition=short")]
        # Without the skip, every job would end after dask-jobqueue's half hour.
        return dask_jobqueue.SLURMCluster(job_extra_directives=directives, job_directives_skip=["-t "], **options)
    pairs = {match[1]: match[2] for match in _parsed(batch, r"(\+?[\w.]+) *= *(.*)", "accounting_group = detchar")}
    return dask_jobqueue.HTCondorCluster(job_extra_directives=pairs, disk=_size(batch.disk, "batch.disk"), **options)


def _parsed(batch: BatchSettings, pattern: str, example: str) -> Iterator[re.Match[str]]:
    """The directives, none of which may reach beyond its own line of the job script."""
    for line in batch.directives:
        if not line.isprintable() or line.rstrip().endswith("\\") or not (match := re.fullmatch(pattern, line)):
            raise GlitchclustError(f"each of batch.directives must be one line like {example!r}, not {line[:60]!r}")
        yield match


def _size(text: str, name: str) -> str:
    if not re.fullmatch(r"\d+(\.\d+)? ?[MGT]i?B?", text, re.IGNORECASE):
        raise GlitchclustError(f"{name} must be a size such as 2GB, not {text[:60]!r}")
    return text
