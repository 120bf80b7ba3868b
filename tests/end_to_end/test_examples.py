"""The files in configs/, each run on inputs of the kind that it names."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from gwosc_server import serve_open_data
from injected_strain import RATE, strain, write_strain
from numpy.testing import assert_allclose
from strain_files import T0, write_frames, write_gwosc

import glitchclust

CONFIGS = Path(__file__).parents[2] / "configs"
QUICK = {"sampler": {"sweeps": 20, "max_sweeps": 20, "chains": 2}}
PEAKS = np.arange(4, 62, 3.0)


@pytest.fixture(scope="module")
def samples():
    return strain(64, [(peak, 40, (60, 300)[number % 2]) for number, peak in enumerate(PEAKS)])


def test_open_data(tmp_path, samples, monkeypatch):
    start = 1238198418 - T0  # 2019-04-02 00:00 UTC
    quality = np.where(np.arange(64) < 30, 127, 1)
    write_gwosc(tmp_path, start, start + 64, RATE, samples=samples, masks=[quality])
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serve_open_data(tmp_path) as (host, _):
        monkeypatch.setenv("GWOSC_SERVER_URL", host)
        run = glitchclust.run(CONFIGS / "open_data.yaml", cache=tmp_path / "cache", **QUICK)
    assert_allclose(run.assignments["gps_time"] - T0 - start, PEAKS[PEAKS < 30], atol=0.01)


def test_daily(tmp_path, samples):
    write_frames(tmp_path / "a.gwf", [(0, 64, {"L1:GDS-CALIB_STRAIN": samples})])
    (tmp_path / "frames.lcf").write_text(f"L TEST {T0} 64 file://localhost{tmp_path}/a.gwf\n")
    (tmp_path / "observing.txt").write_text(f"{T0} {T0 + 30}\n")
    (tmp_path / "omicron").mkdir()
    with h5py.File(tmp_path / "omicron/L1-OMICRON.h5", "w") as file:
        tiles = [(T0 + peak + lag, T0 + peak - 0.1, T0 + peak + 0.1, 9 - lag) for peak in PEAKS for lag in (0, 0.05)]
        file["triggers"] = np.array(tiles, [(name, "f8") for name in ("time", "tstart", "tend", "snr")])
    yesterday = glitchclust.run(strain=tmp_path / "a.gwf", out=tmp_path / "yesterday", **QUICK)
    glitchclust.run(shutil.copy(CONFIGS / "daily.yaml", tmp_path), **QUICK)
    today = glitchclust.load(tmp_path / "today")
    assert today.cluster.tolist() == yesterday.cluster[PEAKS < 30].tolist()
    assert today.skipped["reason"].tolist() == ["outside the segments"] * 11


def test_repeating(tmp_path, samples):
    run = glitchclust.run(CONFIGS / "repeating.yaml", strain=write_strain(tmp_path, samples), **QUICK)
    assert (run.space.kind, run.family_sizes.tolist()) == ("templates", [10, 10])
    assert run.cluster.tolist() == run.cluster[:2].tolist() * 10
