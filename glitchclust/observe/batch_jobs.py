"""Dask workers as jobs of HTCondor or Slurm."""

import logging
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.folders import check_writable, writing
from glitchclust.config.sections import BatchConfig

log = logging.getLogger(__name__)

_UNREACHABLE = "127.0.0.1:0"  # for the status pages that Dask serves even without a dashboard


@contextmanager
def submitted(batch: BatchConfig, logs: Path) -> Iterator[Any]:
    """A cluster whose jobs the batch system has accepted. They are cancelled on leaving."""
    with batch_cluster(batch, Path.cwd(), logs) as cluster:
        if not shutil.which(command := cluster.job_cls.submit_command):
            raise GlitchclustError(f"batch.system is {batch.system}, but this machine has no {command}")

        async def submit() -> None:
            cluster.scale(jobs=batch.jobs)
            await cluster

        cluster.sync(submit)
        if refusals := [job.refusal for job in cluster.workers.values() if job.refusal]:
            raise GlitchclustError(f"{command} refused a job: {refusals[0]}")
        yield cluster


def batch_cluster(batch: BatchConfig, keys: Path, logs: Path) -> Any:
    """A scheduler with no jobs yet. It admits only workers that have the keys, which it puts in that folder."""
    import dask
    import dask_jobqueue

    python = batch.python or sys.executable
    for path in (python, str(keys), str(logs)):
        if shlex.quote(path) != path or "," in path:  # they go into the job's script as they are
            raise GlitchclustError(f"{path}: batch jobs cannot use a path with spaces or a shell's special characters")
    check_writable(keys)
    with writing(logs):
        logs.mkdir(parents=True, exist_ok=True)
    scheduler = dask.config.get(f"jobqueue.{batch.system}.scheduler-options")
    worker = dask.config.get(f"jobqueue.{batch.system}.worker-extra-args")
    options = {
        "job_name": "glitchclust",
        "cores": batch.cores,
        "processes": 1,
        "python": python,
        "memory": _size(batch.memory, "batch.memory"),
        "security": True,
        "shared_temp_directory": str(keys),
        "scheduler_options": {"dashboard": False, "dashboard_address": _UNREACHABLE} | scheduler,
        "worker_extra_args": ["--no-dashboard", "--dashboard-address", _UNREACHABLE, *worker],
    }
    if batch.system == "slurm":
        directives = [match[1] for match in _parsed(batch, r"(?:#SBATCH +)?(-.+)", "--partition=short")]
        return dask_jobqueue.SLURMCluster(
            job_cls=_noting_refusal(dask_jobqueue.SLURMCluster.job_cls),
            job_extra_directives=[f"--output={logs}/worker-%j.log", *directives],
            job_directives_skip=["-t "],  # or every job would end after dask-jobqueue's half hour
            **options,
        )
    if Path(python).is_relative_to(Path("~").expanduser()) and not batch.python:
        log.warning("%s is in your home folder, which HTCondor's nodes may not have: if so, set batch.python", python)
    pairs = {
        "log": f"{logs}/jobs.log",
        "output": f"{logs}/worker-$(ClusterId).$(ProcId).out",
        "error": f"{logs}/worker-$(ClusterId).$(ProcId).err",
        "should_transfer_files": "YES",
        "transfer_executable": "False",
        "transfer_output_files": '""',
    }
    pairs |= {match[1]: match[2] for match in _parsed(batch, r"(\+?[\w.]+) *= *(.*)", "accounting_group = detchar")}
    return dask_jobqueue.HTCondorCluster(
        job_cls=_noting_refusal(_carrying_keys(dask_jobqueue.HTCondorCluster.job_cls)),
        job_extra_directives=pairs,
        disk=_size(batch.disk, "batch.disk"),
        **options,
    )


def _carrying_keys(base: Any) -> Any:
    """HTCondor copies the keys to the folder in which the job starts, so that nodes need not see this one."""

    class Job(base):
        def job_script(self) -> str:
            script = super().job_script()
            keys = re.findall(r"--tls-(?:ca-file|cert|key) ([^\s'\"]+)", script)
            for key in keys:
                script = script.replace(key, Path(key).name)
            # The last value counts, so the user's own files are listed again.
            own = [value for name, value in self.job_header_dict.items() if name.lower() == "transfer_input_files"]
            return script.replace("\nQueue", f"transfer_input_files = {', '.join(own + keys)}\n\nQueue")

    return Job


def _noting_refusal(base: Any) -> Any:
    """Dask would only log a job that the batch system refuses, and wait for it for ever."""
    from distributed import Status

    class Job(base):
        refusal = ""

        async def start(self) -> None:
            try:
                await super().start()
            except RuntimeError as error:
                self.refusal = " ".join(str(error).rpartition("stderr:")[2].split()) or "it gave no cause"
                self.status = Status.running  # so that the cluster closes it like any other

    return Job


def _parsed(batch: BatchConfig, pattern: str, example: str) -> Iterator[re.Match[str]]:
    """The directives, none of which may reach beyond its own line of the job script."""
    for line in batch.directives:
        if not line.isprintable() or line.rstrip().endswith("\\") or not (match := re.fullmatch(pattern, line)):
            raise GlitchclustError(f"each of batch.directives must be one line like {example!r}, not {line[:60]!r}")
        yield match


def _size(text: str, name: str) -> str:
    if not re.fullmatch(r"\d+(\.\d+)? ?[MGT]i?B?", text, re.IGNORECASE):
        raise GlitchclustError(f"{name} must be a size such as 2GB, not {text[:60]!r}")
    return text
