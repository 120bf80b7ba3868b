import errno
import gc
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.parallel import can_fork, parallel_map

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

ENDLESS = """
import os, sys, time
from glitchclust.base import cores
from glitchclust.base.parallel import parallel_map

cores._usable = lambda: 3
try:
    parallel_map(lambda _: (os.write(1, b"."), time.sleep(0.01)), range(6000), 3)
except KeyboardInterrupt:
    sys.exit(7)
"""


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr("glitchclust.base.cores._usable", lambda: 4)


@pytest.mark.parametrize(("count", "workers"), [(0, 2), (1, 4), (3, 4), (50, 1), (50, 3), (50, None)])
@pytest.mark.parametrize("fork", [True, False])
def test_each_item_is_done_once_and_the_results_are_in_order(forking, count, workers, fork):
    done = []
    results = parallel_map(lambda item: (item**2, os.getpid()), range(count), workers, done.append, fork=fork)
    assert [square for square, _ in results] == [item**2 for item in range(count)]
    assert sorted(done) == list(range(count))
    processes = {process for _, process in results}
    assert len(processes) <= (workers or 4)
    assert (processes <= {os.getpid()}) == (not fork or count < 2 or workers == 1)
    assert not multiprocessing.active_children()


def test_a_process_with_other_threads_is_not_forked():
    thread = threading.Thread(target=(finished := threading.Event()).wait)
    thread.start()
    try:
        assert not can_fork()
        assert set(parallel_map(lambda _: os.getpid(), range(9), 3)) == {os.getpid()}
    finally:
        finished.set()
        thread.join()


@pytest.mark.parametrize("failing", [0, 1])
def test_the_first_error_stops_the_rest_and_arrives_whole(forking, failing):
    def task(item):
        if item == failing:
            raise OSError(errno.ENOSPC, "No space left", "run/report.html")
        time.sleep(0.01)

    done = []
    with pytest.raises(OSError) as caught:
        parallel_map(task, range(3000), 2, done.append)
    assert (caught.value.errno, caught.value.filename) == (errno.ENOSPC, "run/report.html")
    assert len(done) < 2999 and not multiprocessing.active_children()


def test_a_worker_that_is_killed_is_an_error(forking):
    with pytest.raises(GlitchclustError, match="fewer workers"):
        parallel_map(lambda item: item and os.kill(os.getpid(), signal.SIGKILL), range(2), 2)


@pytest.mark.parametrize(("stop", "sent", "code"), [(os.kill, signal.SIGKILL, -9), (os.killpg, signal.SIGINT, 7)])
def test_workers_end_quietly_with_their_parent(stop, sent, code):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    heed = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731  a background job would ignore it
    with subprocess.Popen([sys.executable, "-c", ENDLESS], start_new_session=True, preexec_fn=heed, **pipes) as process:
        process.stdout.read(100)
        stop(process.pid, sent)
        _, errors = process.communicate(timeout=60)  # the pipes close only once every worker has ended
    assert (process.returncode, errors) == (code, b"")


def test_a_worker_leaves_its_parents_garbage_alone(forking, tmp_path):
    class Log:
        def __del__(self):
            with (tmp_path / "log").open("a") as file:
                file.write("closed\n")

    gc.disable()
    try:
        log = Log()
        log.itself = log
        del log
        parallel_map(lambda _: gc.collect(), range(2), 2)
    finally:
        gc.enable()
    gc.collect()
    assert (tmp_path / "log").read_text() == "closed\n"


def test_an_interruption_does_not_wait_for_the_workers(forking, tmp_path):
    def task(item):
        if not item:
            raise KeyboardInterrupt
        time.sleep(60)
        (tmp_path / "finished").touch()

    with pytest.raises(KeyboardInterrupt):
        parallel_map(task, range(9), 3)
    assert not (tmp_path / "finished").exists()


AT_THE_FORK = """
import os, signal, sys
from glitchclust.base import cores
from glitchclust.base.parallel import parallel_map

cores._usable = lambda: 2
signal.signal(signal.SIGINT, signal.default_int_handler)
os.register_at_fork(after_in_parent=lambda: signal.raise_signal(signal.SIGINT))
try:
    parallel_map(str, range(4), 2)
except KeyboardInterrupt:
    sys.exit(7)
"""


def test_ctrl_c_during_the_fork_is_not_lost():
    done = subprocess.run([sys.executable, "-c", AT_THE_FORK], capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (7, b"")
