import os

import pytest
from gwosc_server import serve_open_data
from injected_strain import RATE, observed, strain, times
from numpy.testing import assert_array_equal
from strain_files import T0, ramp, write_gwosc

from glitchclust.base.errors import GlitchclustError
from glitchclust.inputs import opendata
from glitchclust.inputs.strain.opening import open_strain


@pytest.fixture
def archive(tmp_path):
    for detector, start in [("L1", 0), ("L1", 4), ("L1", 12), ("L1", 16), ("H1", 0)]:
        write_gwosc(tmp_path / "archive", start, start + 4, detector=detector)
    return tmp_path / "archive"


@pytest.fixture
def fetch(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(opendata, "_FIRST_PAUSE", 0)

    def fetch_from(host, start, end, detector="L1"):
        monkeypatch.setenv("GWOSC_SERVER_URL", host)
        return opendata.find_open_data(detector, T0 + start, T0 + end, tmp_path / "cache").fetch()

    return fetch_from


@pytest.mark.parametrize("kind", ["run", "event"])
def test_fetches_across_a_gap_and_repeats_offline(archive, fetch, kind):
    with serve_open_data(archive, kind) as (host, requested):
        fetch(host, 1, 3)
        paths = fetch(host, 1.5, 16)
        asked = len(requested)
        assert fetch(host, 1.5, 16) == paths
        assert fetch(host, 5, 6) == paths[1:2]
    assert len(requested) == asked
    assert sum(path.endswith(".hdf5") for path in requested) == 3
    source = open_strain(paths)
    assert (source.detector, (source.segments - T0).tolist()) == ("L1", [[0, 8], [12, 16]])
    assert_array_equal(source.read(T0 + 2, T0 + 6).samples, ramp(2, 6))


def test_a_broken_download_is_not_kept(archive, fetch, tmp_path):
    with serve_open_data(archive) as (host, _):
        os.truncate(write_gwosc(archive, 0, 4), 1000)
        with pytest.raises(GlitchclustError, match="not a whole HDF5 file"):
            fetch(host, 1, 2)
        assert not list((tmp_path / "cache").rglob("*.hdf5"))
        whole = write_gwosc(archive, 0, 4)
        assert fetch(host, 1, 2)[0].read_bytes() == whole.read_bytes()


@pytest.mark.parametrize(
    ("request_for", "cause"),
    [
        ((9, 11), "no open data of L1"),
        ((1, 2, "V1"), "no open data of V1"),
        ((1, 2, "Livingston"), "not a detector"),
        ((2, 1), "an end after its start"),
        ((0, 1e8), "at most 31 days"),
    ],
)
def test_refusals(archive, fetch, request_for, cause):
    with serve_open_data(archive) as (host, _), pytest.raises(GlitchclustError, match=cause):
        fetch(host, *request_for)


def test_a_server_error_is_one_line(archive, fetch):
    (archive / f"L-L1_TEST-{T0 + 8}-4.hdf5").symlink_to(archive / "withdrawn")
    with serve_open_data(archive) as (host, _), pytest.raises(GlitchclustError, match="cannot fetch open data.*404"):
        fetch(host, 9, 10)


def test_a_busy_server_is_asked_again_but_not_for_ever(archive, fetch):
    with serve_open_data(archive, refusals=[429, 503]) as (host, _):
        assert len(fetch(host, 1, 2)) == 1
    with serve_open_data(archive, refusals=[429] * 99) as (host, _), pytest.raises(GlitchclustError, match="429"):
        fetch(host, 5, 6)


def test_only_the_newest_version_of_an_event_is_used_long_after_it(tmp_path, fetch):
    for version, start, end in [(1, 0, 3000), (2, 0, 2990), (10, 0, 2980), (10, 2900, 2932)]:
        write_gwosc(tmp_path / f"archive/GW1-v{version}", start, end, rate=1, tag=f"V{version}")
    with serve_open_data(tmp_path / "archive", "event") as (host, _):
        assert [path.name for path in fetch(host, 2910, 2920)] == [f"L-L1_V10-{T0 + 2900}-32.hdf5"]
        assert [path.name for path in fetch(host, 2800, 2995)] == [f"L-L1_V10-{T0}-2980.hdf5"]


def test_triggers_fetch_only_their_files_and_the_others_are_live(tmp_path, fetch, monkeypatch):
    for start in (0, 1000, 2000):
        write_gwosc(tmp_path / "archive", start, start + 16, RATE, samples=strain(16, [(8, 30)]))
    with serve_open_data(tmp_path / "archive") as (host, requested):
        monkeypatch.setenv("GWOSC_SERVER_URL", host)
        result = observed(detector="L1", start=T0, end=T0 + 3000, triggers=[T0 + 1008], cache=tmp_path / "cache")
    assert [path for path in requested if path.endswith(".hdf5")] == [f"/L-L1_TEST-{T0 + 1000}-16.hdf5"]
    assert times(result).round(2).tolist() == [1008]
    assert (result.live[[0, -1]] - T0).tolist() == [[0, 16], [2000, 2016]]
