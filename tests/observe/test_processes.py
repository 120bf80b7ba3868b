import subprocess
import sys
from types import SimpleNamespace

import pytest
from injected_strain import RATE, assert_same, observed, strain
from strain_files import write_gwosc

from glitchclust.inputs.strain.source import StrainSource
from glitchclust.observe import workers
from glitchclust.observe.pieces import TriggerPiece

SCRIPT = """
import os, threading
from glitchclust.config.parsing import make_config
from glitchclust.observe import workers
from glitchclust.observe.observation import observe

print("started")
workers._BATCH, os.sched_getaffinity, workers.awaits_compiling = 2, lambda _: range(6), lambda: {first_run}
if {threaded}:
    threading.Thread(target=threading.Event().wait, daemon=True).start()
else:
    del workers._in_new_interpreters
observe(make_config(strain="{files}", cache="{cache}", workers=6, signal={{"sample_rate": {rate}}}))
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("strain")
    for start in range(0, 5000, 1000):
        write_gwosc(folder, start, start + 16, RATE, samples=strain(16, [(8, 30)], start))
    return folder


@pytest.mark.parametrize(("threaded", "first_run"), [(False, False), (False, True), (True, False)])
def test_processes_store_the_same_result_and_run_the_script_once(files, tmp_path, monkeypatch, threaded, first_run):
    expected = observed(strain=files)
    text = SCRIPT.format(files=files, cache=tmp_path / "cache", rate=RATE, threaded=threaded, first_run=first_run)
    (script := tmp_path / "script.py").write_text(text)
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("started\n", "")
    monkeypatch.delattr(workers, "_perform")
    assert_same(observed(strain=files, cache=tmp_path / "cache"), expected)


def pieces_of(count, frame_seconds, rate):
    source = StrainSource("", "", rate, (SimpleNamespace(least_read=frame_seconds, sample_rate=rate),), [])
    return [TriggerPiece(source, None, None)] * count


@pytest.mark.parametrize(
    ("cores", "count", "frame_seconds", "rate", "forking", "processes", "threads", "batch"),
    [
        (32, 100, 0, 16384, True, 32, 1, 1),
        (32, 5, 64, 16384, True, 5, 7, 1),
        (2, 100, 4096, 4096, True, 2, 1, 25),  # neighbours share a long frame
        (2, 100, 4096, 16384, True, 1, 2, 25),  # and threads a large one
        (32, 168, 4096, 16384, True, 7, 5, 24),
        (2, 1000, 0, 4096, False, 1, 2, 25),  # a new interpreter must be worth its start
        (32, 40, 0, 4096, False, 1, 32, 40),
        (32, 1000, 0, 4096, False, 11, 3, 31),
    ],
)
def test_how_pieces_are_shared_out(cores, count, frame_seconds, rate, forking, processes, threads, batch):
    *shape, sizes = workers.plan(pieces_of(count, frame_seconds, rate), cores, forking)
    assert (shape, max(sizes), sum(sizes)) == ([processes, threads], batch, count)
