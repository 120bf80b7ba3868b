import os
import pickle
import signal
import socket
import sys
from pathlib import Path

import numpy as np
import pytest
from injected_strain import RATE, assert_same, observed, refusal, strain
from strain_files import write_gwosc

from glitchclust.base.errors import GlitchclustError
from glitchclust.config.parsing import make_config
from glitchclust.config.sections import SignalConfig
from glitchclust.inputs.snippets import open_snippets
from glitchclust.observe import dask_workers
from glitchclust.observe import tasks as task_module
from glitchclust.observe.batch_jobs import batch_cluster
from glitchclust.observe.cache import Cache
from glitchclust.observe.observation import observe

dask = pytest.importorskip("dask")
distributed = pytest.importorskip("distributed")

TASKS = 40
EXAMPLE = Path(__file__).parents[2] / "configs/htcondor.yaml"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("strain")
    for start in range(0, 1000 * TASKS, 1000):
        write_gwosc(folder, start, start + 16, RATE, samples=strain(16, [(8, 30)], start))
    return folder


@pytest.fixture(scope="module")
def local(files):
    return observed(strain=files)


@pytest.fixture(scope="module")
def cluster():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=2, **loopback) as cluster:
        yield cluster


def test_the_result_is_the_local_one_and_is_stored_here(cluster, files, local, tmp_path, monkeypatch):
    assert len(local.glitches) == TASKS
    assert_same(observed(strain=files, scheduler=cluster.scheduler_address, cache=tmp_path), local)
    monkeypatch.delattr("glitchclust.observe.workers._perform")
    assert_same(observed(strain=files, cache=tmp_path), local)


def test_snippets_in_memory_travel_once(cluster, monkeypatch):
    monkeypatch.setattr(task_module, "_MOST_TRIGGERS", 2)
    snippets = np.array([strain(8, [(4, 30)], seed) for seed in range(8)])
    tasks = task_module.snippet_tasks(open_snippets(snippets, RATE), np.ones(8, bool), SignalConfig())
    assert sum(len(pickle.dumps(task)) for task in tasks) < 1.3 * snippets.nbytes
    config = make_config(snippet_rate=RATE)
    config = make_config(config, snippets=snippets)
    assert_same(observe(make_config(config, scheduler=cluster.scheduler_address)), observe(config))


def test_a_worker_with_other_code_is_refused(cluster, files, monkeypatch):
    monkeypatch.setattr(dask_workers, "source_digest", lambda: "other")
    with pytest.raises(GlitchclustError, match="another version of glitchclust"):
        observed(strain=files, scheduler=cluster.scheduler_address)


def test_strain_that_workers_cannot_see_is_an_error(cluster, tmp_path, monkeypatch):
    path = write_gwosc(tmp_path, 0, 16, RATE, samples=strain(16, []))
    monkeypatch.setattr(Cache, "check_writable", lambda _: path.unlink())  # after the header was read
    with pytest.raises(GlitchclustError, match="hdf5: it was removed during the run, or a worker cannot see it"):
        observed(strain=path, scheduler=cluster.scheduler_address)


def test_a_worker_killed_midway_changes_nothing(cluster, files, local, monkeypatch):
    victims = []

    def kill_one(*_):
        if not victims:
            nannies = {nanny.worker_address: nanny for nanny in cluster.workers.values()}
            busiest = max(list(cluster.scheduler.workers.values()), key=lambda worker: len(worker.processing))
            victims.append(len(busiest.processing))
            os.kill(nannies[busiest.address].pid, signal.SIGKILL)

    monkeypatch.setattr(Cache, "store", kill_one)
    assert_same(observed(strain=files, scheduler=cluster.scheduler_address), local)
    assert victims[0] > 0


def test_a_scheduler_that_does_not_answer(files, tmp_path, monkeypatch):
    monkeypatch.setattr(dask_workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        line = refusal("run", "--strain", files, "--scheduler", address, "--out", tmp_path / "run")
    assert f"no Dask scheduler answered at {address}" in line


def test_without_dask_the_extra_is_named(files, monkeypatch):
    monkeypatch.setitem(sys.modules, "dask_jobqueue", None)
    with pytest.raises(GlitchclustError, match=r"install glitchclust\[dask\]"):
        observed(strain=files, batch={"system": "slurm"})


@pytest.fixture
def submit_host(tmp_path, monkeypatch):
    """Keeps the scheduler on the loopback interface, and puts every real batch command out of reach."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    pytest.importorskip("dask_jobqueue")
    with dask.config.set(
        {f"jobqueue.{name}.scheduler-options": {"host": "127.0.0.1"} for name in ("slurm", "htcondor")}
    ):
        yield tmp_path


def job_script(keys, config=None, **settings):
    with batch_cluster(make_config(config, batch=settings).batch, keys, keys / "logs") as cluster:
        return cluster.job_script().splitlines()


def test_the_slurm_script(submit_host):
    script = job_script(submit_host, system="slurm", cores=3, memory="4GiB", directives=("--comment='a; $(b) %s'",))
    directives = [line.removeprefix("#SBATCH ") for line in script if line.startswith("#SBATCH ")]
    assert directives == [
        "-J glitchclust",
        "-n 1",
        "--cpus-per-task=3",
        "--mem=4G",
        f"--output={submit_host}/logs/worker-%j.log",
        "--comment='a; $(b) %s'",
    ]
    (shell,) = [line for line in script if line and not line.startswith("#")]
    assert shell.startswith(f"{sys.executable} -m distributed.cli.dask_worker tls://127.0.0.1:")
    assert "--nthreads 3 " in shell and f"--tls-key {submit_host}/" in shell and "comment" not in shell


def test_the_htcondor_script(submit_host):
    directives = ("accounting_group = ligo.dev.o4", '+Note = "a; `b` == %s"')
    script = job_script(submit_host, EXAMPLE, disk="3GB", directives=directives)
    assert {*directives, "MY.DaskWorkerCores = 2", "MY.DaskWorkerDisk = 3000000000", "Queue"} <= set(script)
    assert "accounting_group = your.group" in job_script(submit_host, EXAMPLE)
    (shell,) = [line for line in script if line.startswith("Arguments")]
    assert f"{sys.executable} -m distributed.cli.dask_worker tls://127.0.0.1:" in shell and "Note" not in shell


def test_an_htcondor_job_has_logs_and_needs_no_folder_of_the_submitter(submit_host):
    script = job_script(
        submit_host, system="htcondor", python="/cvmfs/python", directives=("transfer_input_files = a",)
    )
    values = dict(line.split(" = ", 1) for line in script if " = " in line)
    assert all(Path(values[name]).parent == submit_host / "logs" for name in ("log", "output", "error"))
    own, *keys = map(Path, values["transfer_input_files"].split(", "))
    assert (own.name, [key.parent for key in keys]) == ("a", [submit_host] * 3)
    assert all(f" {key.name}" in values["Arguments"] for key in keys)
    assert "/cvmfs/python -m" in values["Arguments"] and str(submit_host) not in values["Arguments"]


def test_workers_that_never_come(submit_host, files):
    stand_in(submit_host / "sbatch", "echo 7")
    stand_in(submit_host / "scancel", 'echo "$1" >cancelled')
    with pytest.raises(GlitchclustError, match="no Dask worker for 0.3 s.*batch-logs"):
        observed(strain=files, batch={"system": "slurm", "jobs": 1, "wait": 0.3})
    assert (submit_host / "cancelled").read_text() == "7\n"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"system": "slurm", "directives": ("--time=1\necho run",)}, "one line like"),
        ({"system": "htcondor", "directives": ("a = b\\",)}, "one line like"),
        ({"system": "htcondor", "directives": ("queue 5",)}, "one line like"),
        ({"system": "slurm", "memory": "2000"}, "batch.memory must be a size"),
    ],
)
def test_text_that_would_change_the_script_is_refused(submit_host, settings, cause):
    with pytest.raises(GlitchclustError, match=cause):
        job_script(submit_host, **settings)


def test_a_folder_that_a_shell_would_split_is_refused(submit_host):
    with pytest.raises(GlitchclustError, match="cannot use a path with spaces"):
        job_script(submit_host / "a b", system="slurm")


def stand_in(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def test_a_missing_or_refusing_batch_system_is_an_error(submit_host, files):
    with pytest.raises(GlitchclustError, match="this machine has no sbatch"):
        observed(strain=files, batch={"system": "slurm"})
    stand_in(submit_host / "sbatch", "echo invalid partition >&2; exit 1")
    with pytest.raises(GlitchclustError, match="^sbatch refused a job: invalid partition$"):
        observed(strain=files, batch={"system": "slurm"})


def test_the_slurm_script_runs_a_worker_that_is_cancelled_afterwards(submit_host, files, local):
    stand_in(submit_host / "sbatch", 'job=$(/bin/grep dask_worker "$1"); $job >log 2>&1 & echo $! | /usr/bin/tee job')
    stand_in(submit_host / "scancel", 'echo "$1" >cancelled; kill "$1"')
    assert_same(observed(strain=files, batch={"system": "slurm", "jobs": 1}), local)
    assert (submit_host / "cancelled").read_text() == (submit_host / "job").read_text()
