import sys

import numpy as np
import pytest
from exported_runs import GLITCHES, MASKS, SECONDS, two_family_run
from hypothesis import settings
from injected_strain import strain, write_strain, write_triggers

from glitchclust.runs.store import write_run

settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture
def forking(monkeypatch):
    """Work is shared among up to four processes, whatever the cores, and although earlier tests left idle threads."""
    if sys.platform != "linux":
        pytest.skip("only Linux forks")
    monkeypatch.setattr("glitchclust.base.cores._usable", lambda: 4)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr("glitchclust.base.parallel.can_fork", lambda: True)
    monkeypatch.setattr("glitchclust.observe.workers.can_fork", lambda: True)


@pytest.fixture(scope="session")
def samples():
    return strain(SECONDS, GLITCHES)


@pytest.fixture(scope="session")
def run(tmp_path_factory, samples):
    """Two GWOSC files, with a glitch on their boundary."""
    folder = tmp_path_factory.mktemp("run")
    write_strain(folder / "strain", samples, [SECONDS // 2], masks=MASKS, compression="gzip")
    return two_family_run(strain=folder / "strain", triggers=write_triggers(folder, np.array(GLITCHES)[:, 0]))


@pytest.fixture(scope="session")
def run_dir(tmp_path_factory, run):
    folder = tmp_path_factory.mktemp("saved")
    write_run(run, folder)
    return folder
