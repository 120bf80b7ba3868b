import numpy as np
import pytest
from exported_runs import GLITCHES, MASKS, SECONDS, two_family_run
from injected_strain import strain, write_strain, write_triggers

from glitchclust.runs.store import write_run


@pytest.fixture(scope="package")
def samples():
    return strain(SECONDS, GLITCHES)


@pytest.fixture(scope="package")
def run(tmp_path_factory, samples):
    """Two GWOSC files, with a glitch on their boundary."""
    folder = tmp_path_factory.mktemp("run")
    write_strain(folder / "strain", samples, [SECONDS // 2], masks=MASKS, compression="gzip")
    return two_family_run(strain=folder / "strain", triggers=write_triggers(folder, np.array(GLITCHES)[:, 0]))


@pytest.fixture(scope="package")
def run_dir(tmp_path_factory, run):
    folder = tmp_path_factory.mktemp("saved")
    write_run(run, folder)
    return folder
