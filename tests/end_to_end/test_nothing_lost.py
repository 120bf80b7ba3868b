import os
import signal
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from full_disk import no_room
from injected_strain import QUICK, RATE, assert_same, command, observed, refusal, strain, write_strain, write_triggers
from numpy.testing import assert_allclose
from strain_files import T0, write_gwosc

import glitchclust
from glitchclust.base import user_cache
from glitchclust.base.errors import GlitchclustError
from glitchclust.config.parsing import make_config
from glitchclust.inputs.strain.source import StrainSource
from glitchclust.observe import tasks
from glitchclust.observe.observation import observe

STARTS = range(0, 6000, 1000)  # so far apart that each file is a task
NOBODY = 65534


def write_file(folder, start, snr=30):
    return write_gwosc(folder / "strain", start, start + 16, RATE, samples=strain(16, [(8, snr)], start))


@pytest.fixture
def job(tmp_path):
    for start in STARTS:
        write_file(tmp_path, start)
    write_triggers(tmp_path, [start + 8 for start in STARTS])
    (tmp_path / "job.yaml").write_text(f"strain: strain\ntriggers: triggers.csv\nout: run\nworkers: 1\n{QUICK}")
    return tmp_path / "job.yaml"


@pytest.fixture
def inputs(job):
    return {"strain": job.parent / "strain", "triggers": job.parent / "triggers.csv", "cache": job.parent / "cache"}


@pytest.fixture
def reads(monkeypatch):
    """The start of the file for each stretch of strain that was read."""
    starts, read = [], StrainSource.read

    def recording(source, start, end):
        starts.append(source.segments[0, 0] - T0)
        return read(source, start, end)

    monkeypatch.setattr(StrainSource, "read", recording)
    return starts


KILLED = """
import os, pathlib, sys
from glitchclust.cli import main

def killing(original):
    def rename(path, target):
        if pathlib.Path(target).name == "run" or len(list(pathlib.Path(target).parent.glob("*.npz"))) == 4:
            os.kill(os.getpid(), 9)
        return original(path, target)
    return rename

setattr(pathlib.Path, sys.argv[1], killing(getattr(pathlib.Path, sys.argv[1])))
main(["run", sys.argv[2]])
"""


@pytest.mark.parametrize(("call", "unfinished"), [("replace", 2), ("rename", 0)], ids=["measuring", "saving"])
def test_a_killed_run_resumes_to_the_same_result(job, reads, call, unfinished):
    assert subprocess.run([sys.executable, "-c", KILLED, call, job]).returncode == -signal.SIGKILL
    assert not (job.parent / "run").exists()
    command("run", job)
    assert len(reads) == unfinished
    assert not list(job.parent.glob(".run*"))
    resumed, unbroken = glitchclust.load(job.parent / "run"), glitchclust.run(job, out=None)
    assert_same(resumed, unbroken)
    assert resumed.assignments.equals(unbroken.assignments)


def test_out_of_disk_loses_neither_work_nor_the_earlier_run(job, reads):
    command("run", job)
    run, cache = job.parent / "run", job.parent / ".glitchclust-cache"
    (run / "notes.txt").write_text("mine")
    before = (run / "assignments.csv").read_text()
    with no_room():
        saving = refusal("run", job, "--overwrite", "--end", T0 + 4500)
        storing = refusal("run", job, "--overwrite", "--cache", job.parent / "other")
    assert f"{run}: cannot be written: File too large" in saving and "other: cannot be written" in storing
    assert (run / "assignments.csv").read_text() == before
    assert not list(job.parent.glob(".run*")) and not list((job.parent / "other").iterdir())

    os.truncate(next(cache.iterdir()), 1000)  # as after a power failure
    reads.clear()
    command("run", job, "--overwrite")
    assert len(reads) == 1
    assert ((run / "assignments.csv").read_text(), (run / "notes.txt").read_text()) == (before, "mine")


def test_only_what_changed_is_read_again(job, inputs, reads):
    first = observed(**inputs)
    reads.clear()
    assert_same(first, observed(**inputs, model={"likelihood": "templates"}, sampler={"chains": 3}, seed=5, workers=2))
    assert reads == []

    status = sorted(inputs["strain"].iterdir())[1].stat()
    os.utime(write_file(job.parent, 1000, snr=90), ns=(status.st_atime_ns, status.st_mtime_ns))
    write_file(job.parent, 9000)
    write_triggers(job.parent, [8, 1008, 2008.01, 3008, 9008])
    assert_allclose(observed(**inputs).glitches["snr"], [30, 90, 30, 30, 30], rtol=0.2)
    assert reads == [1000, 2000, 9000]

    reads.clear()
    observed(**inputs, signal={"sample_rate": RATE, "low_frequency": 30})
    assert len(reads) == 5


def test_changed_snippets_are_measured_again(tmp_path):
    for snr in 20, 60:
        snippets = strain(8, [(4, snr)])[None]
        np.save(tmp_path / "snippets.npy", snippets)
        on_disk = observed(snippets=tmp_path / "snippets.npy", snippet_rate=RATE, cache=tmp_path)
        in_memory = observe(make_config(on_disk.config, snippets=snippets))
        assert_allclose([on_disk.glitches["snr"], in_memory.glitches["snr"]], snr, rtol=0.2)


@pytest.mark.parametrize("error", [GlitchclustError, KeyboardInterrupt])
def test_an_error_or_an_interrupt_stops_the_other_tasks(job, inputs, reads, monkeypatch, error):
    for start in range(6000, 40_000, 1000):
        write_file(job.parent, start)

    def fail(*_):
        raise error

    monkeypatch.setattr("glitchclust.observe.cache.Cache.store", fail)
    with pytest.raises(error):
        observed(**inputs | {"triggers": ()})
    assert len(reads) < 20


@pytest.fixture
def ordinary_user():
    """A folder of one's own, and file permissions that bind even if the tests run as root."""
    with tempfile.TemporaryDirectory() as folder:
        if root := os.geteuid() == 0:
            os.chown(folder, NOBODY, NOBODY)
            os.seteuid(NOBODY)
        try:
            yield Path(folder)
        finally:
            if root:
                os.seteuid(0)


@pytest.mark.parametrize(("out", "cache"), [("locked/new/run", "cache"), ("locked", "cache"), ("run", "locked/cache")])
def test_an_unwritable_folder_is_refused_before_the_work(ordinary_user, reads, out, cache):
    (ordinary_user / "locked").mkdir(0o555)
    folders = ["--out", ordinary_user / out, "--cache", ordinary_user / cache]
    line = refusal("run", "--strain", write_file(ordinary_user, 0), *folders)
    assert f"{ordinary_user / 'locked'}" in line and "cannot be written: Permission denied" in line
    assert reads == []


def test_with_no_writable_home_matplotlib_still_keeps_its_fonts(tmp_path):
    (tmp_path / "file").touch()  # a file in the way stops even root from writing there
    code = "import glitchclust.base.user_cache as c; c.house_matplotlib(); "
    code += "import matplotlib; print(matplotlib.get_cachedir())"
    environment = {"HOME": str(tmp_path / "file/home"), "TMPDIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == (f"{tmp_path}/glitchclust-{os.geteuid()}/matplotlib", "")


def test_a_stand_in_cache_that_others_can_write_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    user_cache.stand_in_cache().chmod(0o777)
    assert user_cache.stand_in_cache() is None


def test_memory_does_not_grow_with_the_length_of_the_strain(tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "LONGEST_STRETCH", 128.0)
    files, peaks = write_strain(tmp_path, strain(1536, [(50, 30)], rate=512), rate=512), []
    for seconds in 64, 384, 1536:  # the first run compiles
        tracemalloc.start()
        observed(strain=files, end=T0 + seconds, signal={"sample_rate": 1024})
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]
