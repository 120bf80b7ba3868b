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
from glitchclust.base.parallel import can_fork, cores, shared_out

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")

ENDLESS = """
import os, sys, time
from glitchclust.base.parallel import shared_out

os.sched_getaffinity = lambda _: range(3)
try:
    shared_out(lambda _: (os.write(1, b"."), time.sleep(0.01)), range(10**9), 3)
except KeyboardInterrupt:
    sys.exit(7)
"""


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(4))


def test_no_more_cores_are_used_than_there_are():
    assert [cores(asked) for asked in (None, 1, 3, 64)] == [4, 1, 3, 4]


@pytest.mark.parametrize(("count", "workers"), [(0, 2), (1, 4), (3, 4), (50, 1), (50, 3), (50, None)])
@pytest.mark.parametrize("fork", [True, False])
def test_each_item_is_done_once_and_the_results_are_in_order(forking, count, workers, fork):
    done = []
    results = shared_out(lambda item: (item**2, os.getpid()), range(count), workers, done.append, fork=fork)
    assert [square for square, _ in results] == [item**2 for item in range(count)]
    assert sorted(done) == list(range(count))
    assert len({process for _, process in results}) == min(count, workers or 4, 4 if fork else 1)
    assert not multiprocessing.active_children()


def test_a_process_with_other_threads_is_not_copied():
    thread = threading.Thread(target=(finished := threading.Event()).wait)
    thread.start()
    try:
        assert not can_fork()
        assert set(shared_out(lambda _: os.getpid(), range(9), 3)) == {os.getpid()}
    finally:
        finished.set()
        thread.join()


def test_a_copy_can_share_out_work_in_turn(monkeypatch):
    monkeypatch.setattr(threading, "active_count", iter([1, *[2] * 99]).__next__)
    assert shared_out(lambda count: shared_out(str, range(count), 2), [1, 2], 2) == [["0"], ["0", "1"]]


@pytest.mark.parametrize("failing", [0, 1], ids=["here", "in a copy"])
def test_the_first_error_stops_the_rest_and_arrives_whole(forking, failing):
    def task(item):
        if item == failing:
            raise OSError(errno.ENOSPC, "No space left", "run/report.html")
        time.sleep(0.01)

    done = []
    with pytest.raises(OSError) as caught:
        shared_out(task, range(3000), 2, done.append)
    assert (caught.value.errno, caught.value.filename) == (errno.ENOSPC, "run/report.html")
    assert len(done) < 2999 and not multiprocessing.active_children()


def test_a_copy_that_is_killed_is_an_error(forking):
    with pytest.raises(GlitchclustError, match="fewer workers"):
        shared_out(lambda item: item and os.kill(os.getpid(), signal.SIGKILL), range(2), 2)


@pytest.mark.parametrize(("stop", "sent", "code"), [(os.kill, signal.SIGKILL, -9), (os.killpg, signal.SIGINT, 7)])
def test_copies_end_quietly_with_the_original(stop, sent, code):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    heed = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731  a background job would ignore it
    with subprocess.Popen([sys.executable, "-c", ENDLESS], start_new_session=True, preexec_fn=heed, **pipes) as process:
        process.stdout.read(100)
        stop(process.pid, sent)
        _, errors = process.communicate(timeout=60)  # the pipes close only once every copy has ended
    assert (process.returncode, errors) == (code, b"")


def test_a_copy_leaves_the_originals_garbage_alone(forking, tmp_path):
    class Log:
        def __del__(self):
            with (tmp_path / "log").open("a") as file:
                file.write("closed\n")

    gc.disable()
    try:
        log = Log()
        log.itself = log
        del log
        shared_out(lambda _: gc.collect(), range(2), 2)
    finally:
        gc.enable()
    assert (tmp_path / "log").read_text() == "closed\n"


def test_an_interruption_does_not_wait_for_the_copies(forking, tmp_path):
    def task(item):
        if not item:
            raise KeyboardInterrupt
        time.sleep(60)
        (tmp_path / "finished").touch()

    with pytest.raises(KeyboardInterrupt):
        shared_out(task, range(9), 3)
    assert not (tmp_path / "finished").exists()


def test_the_compiler_is_started_before_any_thread_works(monkeypatch):
    events = []
    monkeypatch.setattr("glitchclust.base.parallel.start_compiler", lambda: events.append("started"))
    shared_out(events.append, ["task"] * 2, 2, fork=False)
    assert events == ["started", "task", "task"]
