"""Every real sample file is read as an independent reader reads it, or refused with its cause."""

import h5py
import numpy as np
import pandas as pd
import pytest
from gwpy.table import EventTable
from gwpy.timeseries import TimeSeries
from numpy.testing import assert_allclose, assert_array_equal
from shared_files import shared

from glitchclust.base.errors import GlitchclustError
from glitchclust.inputs.snippets import open_snippets
from glitchclust.inputs.strain.opening import open_strain
from glitchclust.inputs.tables.segments import read_segments
from glitchclust.inputs.tables.triggers import read_triggers

GWOSC = {"format": "hdf5.gwosc"}


@pytest.mark.parametrize(
    ("name", "detector", "for_gwpy"),
    [
        ("L-L1_GWOSC_4KHZ_R1-1187008867-32.hdf5", "L1", GWOSC),
        ("L-L1_GWOSC_4KHZ_R1-1186741846-32.hdf5", "L1", GWOSC),
        ("H-H1_LOSC_4_V2-1126259446-32.hdf5", "H1", GWOSC),
        ("H-H1_GWOSC_16KHZ_R1-1126259447-32.hdf5", "H1", GWOSC),
        ("V-V1_GWOSC_4KHZ_R1-1187008867-32.hdf5", "V1", GWOSC),
        ("H-H1_GWOSC_O3b_4KHZ_R1-1266281937-128.gwf", "H1", {"name": "H1:GWOSC-4KHZ_R1_STRAIN"}),
        ("H-H1_GWOSC_4KHZ_R1-1126259447-32.gwf", "H1", {"name": "H1:GWOSC-4KHZ_R1_STRAIN"}),
        ("L1_data_32s.hdf5", "L1", {}),
    ],
)
def test_strain(name, detector, for_gwpy):
    path = shared(f"data/strain/{name}")
    source, expected = open_strain([path]), TimeSeries.read(path, **for_gwpy)
    assert (source.detector, source.sample_rate, source.excluded) == (detector, expected.sample_rate.value, [])
    assert source.segments.tolist() == [list(expected.span)]
    stretch = source.read(*expected.span)
    assert stretch.start == expected.t0.value
    assert_array_equal(stretch.samples, expected.value)


@pytest.mark.parametrize("suffix", ["gwf", "hdf"])
def test_three_strain_channels(suffix):
    path = shared(f"data/strain/HLV-HW100916-968654552-1.{suffix}")
    with pytest.raises(GlitchclustError, match="H1:LDAS-STRAIN, L1:LDAS-STRAIN, V1:h_16384Hz"):
        open_strain([path])
    virgo = open_strain([path], detector="V1").read(968654552, 968654553)
    assert_array_equal(virgo.samples, TimeSeries.read(path, "V1:h_16384Hz").value)


def test_the_flags_of_a_frame_file():
    path = shared("data/strain/H-H1_GWOSC_4KHZ_R1-1126259447-32.gwf")
    assert open_strain([path], quality=("BURST_CAT3", "NO_STOCH_HW_INJ")).excluded == []


def test_snippets_and_their_labels():
    path = shared("data/real_o3a/snippets.h5")
    source, labels = open_snippets(path), read_triggers([shared("data/real_o3a/truth.csv")], None).table
    assert (source.count, source.length, source.sample_rate, source.whitened) == (30, 40960, 4096, True)
    with h5py.File(path) as file:
        assert_array_equal(source.read([29, 3])[1], file["waveforms"][3])
    assert_array_equal(labels.gps_time, source.gps_times)
    assert labels.label.value_counts().tolist() == [6] * 5


def test_omicron():
    folder = shared("data/triggers/omicron")
    expected = np.concatenate([EventTable.read(path, path="triggers")["time"] for path in folder.iterdir()])
    assert_array_equal(read_triggers([folder], "L1").table.gps_time, np.sort(expected))


@pytest.mark.parametrize("name", ["gravityspy_o1.csv", "gravityspy_o3a.csv"])
def test_gravity_spy(name):
    path = shared(f"data/triggers/{name}")
    expected = pd.read_csv(path).sort_values("GPStime")
    result, own = read_triggers([path], "H1"), expected[expected.ifo == "H1"]
    assert (
        result.table[["gps_time", "id", "label"]].to_numpy().tolist()
        == own[["GPStime", "id", "label"]].to_numpy().tolist()
    )
    assert len(result.skipped) == len(expected) - len(own)


def test_ligolw_tiles():
    path = shared("data/triggers/H1-LDAS_STRAIN-968654552-10.xml.gz")
    tiles = EventTable.read(path, tablename="sngl_burst")
    glitches, reach = [], 0
    for tile in sorted(tiles, key=lambda tile: (tile["start_time"], tile["start_time_ns"])):
        start = tile["start_time"] + 1e-9 * tile["start_time_ns"]
        if start > reach + 0.1:
            glitches.append([])
        glitches[-1].append((tile["snr"], tile["peak_time"] + 1e-9 * tile["peak_time_ns"]))
        reach = max(reach, start + float(tile["duration"]))
    # One more than by time alone: a tile that no louder one touches in frequency.
    found = read_triggers([path]).table
    assert_allclose(found.gps_time[:3], [max(glitch)[1] for glitch in glitches], rtol=0, atol=1e-6)
    assert found.merged_tiles.sum() == len(tiles)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("H1_O3b_segs.txt", lambda path: np.loadtxt(path)[:, :2]),
        ("V1_Dec23_ER-DQstudies_seg.csv", lambda path: pd.read_csv(path)[["start", "end"]]),
        ("X1-GWPY_TEST_SEGMENTS-0-10.txt", lambda _: [[1, 2], [3, 4], [5, 7]]),
        ("X1-GWPY_TEST_SEGMENTS-0-10.xml.gz", lambda _: [[1, 2], [3, 4], [5, 7], [100, 101], [110, 120]]),
    ],
)
def test_segments(name, expected):
    path = shared(f"data/segments/{name}")
    assert_array_equal(read_segments([path]), expected(path))


@pytest.mark.parametrize(
    ("reader", "name", "cause"),
    [
        (read_triggers, "antiglitch_fits.csv", "no column of times"),
        (read_triggers, "L1_O3_asd.txt", "none of its 2 columns is named as the time"),
        (read_triggers, "triggers/gravityspy_o1.csv", r"several detectors \(H1, L1\)"),
        (read_triggers, "segments/X1-GWPY_TEST_SEGMENTS-0-10.xml.gz", "no sngl_burst table"),
        (read_segments, "L1_O3_asd.txt", "ends before it starts"),
        (read_segments, "triggers/H1-LDAS_STRAIN-968654552-10.xml.gz", "no segments"),
        (open_strain, "L1_O3_asd.txt", "strain must be HDF5"),
        (open_strain, "real_o3a/snippets.h5", "no time series"),
        (open_strain, "triggers/omicron", "no time series"),
        (open_snippets, "strain/L1_data_32s.hdf5", "need a dataset 'waveforms'"),
    ],
)
def test_refusals(reader, name, cause):
    with pytest.raises(GlitchclustError, match=cause):
        reader(shared(f"data/{name}"))
