import h5py
import numpy as np
import pytest
from gwosc_server import serve_open_data
from injected_strain import RATE, observed, skipped, strain, times, write_strain, write_triggers
from numpy.testing import assert_allclose
from strain_files import T0

from glitchclust.base.errors import GlitchclustError
from glitchclust.observe import tasks as task_module

GLITCHES = [(10, 15, 60), (20, 30, 120), (30, 60, 240), (40, 30, 120), (50, 30, 120)]
PEAKS = [10, 20, 30, 40, 50]
INJECTION = (50, "burst hardware injection")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("selection")
    quality, injections = np.full(64, 127), np.full(64, 31 - 8)  # a continuous wave is injected throughout
    quality[38:42] -= 32
    injections[49:51] -= 2
    write_strain(folder, strain(64, GLITCHES), masks=(quality, injections))
    (folder / "segments.txt").write_text(f"{T0 + 5} {T0 + 15}\n{T0 + 25} {T0 + 45}\n")
    write_triggers(folder, PEAKS)
    return folder


@pytest.mark.parametrize(
    ("options", "left_out", "live"),
    [
        ({}, [INJECTION], [[2, 49], [51, 62]]),
        ({"keep_injections": True}, [], [[2, 62]]),
        (
            {"quality": "BURST_CAT2"},
            [(40, "fails the quality flag BURST_CAT2"), INJECTION],
            [[2, 38], [42, 49], [51, 62]],
        ),
        (
            {"start": "2019-08-16 14:13:17", "end": T0 + 41},
            [(10, "before the start time"), (50, "after the end time")],
            [[15, 41]],
        ),
        (
            {"segments": "segments.txt"},
            [(20, "outside the segments"), (50, "outside the segments")],
            [[5, 15], [25, 45]],
        ),
    ],
)
def test_selection_by_time(folder, monkeypatch, options, left_out, live):
    monkeypatch.chdir(folder)
    listed, searched = observed(strain=".", triggers="triggers.csv", **options), observed(strain=".", **options)
    assert (skipped(listed), skipped(searched)) == (left_out, [])
    for result in listed, searched:
        assert_allclose(times(result), [peak for peak in PEAKS if peak not in dict(left_out)], atol=0.005)
        assert (result.live - T0).tolist() == live


@pytest.mark.parametrize(
    ("options", "reasons"),
    [
        ({"min_snr": 20, "max_snr": 45}, ["SNR below 20", "SNR above 45"]),
        ({"min_frequency": 90, "max_frequency": 180}, ["peak frequency below 90", "peak frequency above 180"]),
    ],
)
def test_selection_by_what_was_measured(folder, options, reasons):
    result = observed(strain=folder, triggers=folder / "triggers.csv", **options)
    assert skipped(result) == [*zip([10, 30], reasons, strict=True), INJECTION]
    assert (result.triggers["trigger_time"] - T0).tolist() == [20, 40]


def test_a_selection_of_nothing_says_why(folder):
    for triggers in (), folder / "triggers.csv":
        with pytest.raises(GlitchclustError, match="before the start time"):
            observed(strain=folder, triggers=triggers, start=T0 + 70)


def test_every_row_is_measured_or_skipped(folder, tmp_path):
    rows = [(30, "L1"), (10, "L1"), (10, "L1"), (20, "H1"), (0.5, "L1"), (900, "L1"), (30.01, "L1"), (50, "L1")]
    (tmp_path / "t.csv").write_text("ifo,GPStime\n" + "".join(f"{ifo},{T0 + time}\n" for time, ifo in rows))
    result = observed(strain=folder, triggers=tmp_path / "t.csv")
    assert_allclose(times(result), [10, 30], atol=0.005)
    assert [time for time, _ in skipped(result)] == [0.5, 10, 20, 30.01, 50, 900]


def test_a_search_does_not_depend_on_where_the_strain_is_cut(folder, monkeypatch):
    whole = observed(strain=folder, end=T0 + 60)
    monkeypatch.setattr(task_module, "LONGEST_STRETCH", 10.0)  # every glitch lies on a cut
    cut = observed(strain=folder, end=T0 + 60)
    assert_allclose(times(cut), times(whole), atol=1e-4)
    assert_allclose(cut.glitches["snr"], whole.glitches["snr"], rtol=1e-2)
    assert (cut.live == whole.live).all()


def test_snippets_are_selected_by_their_times(tmp_path, monkeypatch):
    monkeypatch.setattr(task_module, "_MOST_TRIGGERS", 2)
    snrs = [20, 40, 80, 160, 320]
    samples = np.array([strain(8, [(4, snr)], seed) for seed, snr in enumerate(snrs)])
    with h5py.File(tmp_path / "snippets.h5", "w") as file:
        file["waveforms"], file["gps_time"] = samples, T0 + np.array([50.0, 10, 40, 30, 20])
    result = observed(snippets=tmp_path / "snippets.h5", snippet_rate=RATE, start=T0 + 15)
    assert skipped(result) == [(10, "before the start time")]
    assert result.triggers["snippet"].tolist() == [4, 3, 2, 0]
    assert_allclose(result.glitches["snr"], [320, 160, 80, 20], rtol=0.2)

    np.save(tmp_path / "bare.npy", samples)
    with pytest.raises(GlitchclustError, match="no GPS times to select by"):
        observed(snippets=tmp_path / "bare.npy", snippet_rate=RATE, start=T0 + 15)


def test_open_data_is_fetched_once(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    options = {"detector": "L1", "start": T0 + 15, "end": T0 + 35, "cache": tmp_path}
    with serve_open_data(folder) as (host, requested):
        monkeypatch.setenv("GWOSC_SERVER_URL", host)
        assert_allclose(times(observed(**options)), [20, 30], atol=0.005)
        requested.clear()
        result = observed(**options, min_snr=45)
    assert requested == []
    assert_allclose(times(result), [30], atol=0.005)
    assert (result.detector, (result.live - T0).tolist()) == ("L1", [[15, 35]])
