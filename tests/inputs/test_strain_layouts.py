"""Strain as other programs store it, against h5py and LALFrame."""

import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
from gwpy.timeseries import StateTimeSeries, TimeSeries, TimeSeriesDict
from numpy.testing import assert_array_equal
from shared_files import shared
from strain_files import T0, ramp, write_frames, write_gwosc

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.in_memory import InMemory
from glitchclust.base.parallel import parallel_map
from glitchclust.inputs.strain import chunks, frame_format, frame_vectors, gwf, recent
from glitchclust.inputs.strain.opening import open_series, open_strain

VERSION_9 = Path(__file__).with_name("version9.gwf")  # ramp(0, 4), written by frameCPP


def whole(source):
    return source.read(source.segments[0, 0], source.segments[-1, 1]).samples


@pytest.mark.parametrize("dtype", ["<f8", ">f4", "i2"])
@pytest.mark.parametrize("filters", ["d", "df", "fd", "sd", "sdf", "fsd", "sfd", "ds", "s"])
def test_chunks_with_any_filters_read_as_in_h5py(tmp_path, monkeypatch, dtype, filters):
    monkeypatch.setattr(chunks, "_BLOCK_SAMPLES", 100)
    storage = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    storage.set_chunk((30,))
    for step in filters:
        {"d": storage.set_deflate, "f": storage.set_fletcher32, "s": storage.set_shuffle}[step]()
    with h5py.File(tmp_path / "a.h5", "w") as file:
        dataset = file.create_dataset("x", (1000,), dtype, dcpl=storage)
        dataset[:400], dataset[600:] = np.random.default_rng(0).normal(0, 99, (2, 400))  # the middle is never written
    with h5py.File(tmp_path / "a.h5") as file:
        for first, stop in [(95, 181), (0, 1000), (999, 1000), (90, 90)]:
            assert_array_equal(chunks.read_slice(file["x"], tmp_path, first, stop), file["x"][first:stop])


def test_padding_is_inflated_once_and_memory_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "_BLOCK_SAMPLES", 64)
    monkeypatch.setattr(recent, "BUDGET", 8 * 64 * 8)
    inflated, block = [], chunks._block
    monkeypatch.setattr(chunks, "_block", lambda *args: inflated.append(args[1]) or block(*args))
    source = open_strain(write_gwosc(tmp_path, 0, 40, compression="gzip", chunks=(16,)))
    for start in range(0, 36, 4):
        stretch = source.read(T0 + start, T0 + start + 6)
        assert_array_equal(stretch.samples, ramp(start, start + 6))
        stretch.samples[:] = 0
    assert inflated == list(range(0, 38 * 64, 64))
    assert sum(size for _, size in recent._entries.values()) <= recent.BUDGET


@pytest.mark.parametrize("channel", ["L1:GDS-CALIB_STRAIN", None])
def test_every_stretch_of_a_channel_is_read(tmp_path, channel):
    for start in (6, 0, 2):
        series = TimeSeries(ramp(start, start + 2), t0=T0 + start, sample_rate=64, channel=channel)
        series.write(tmp_path / "a.h5", path=f"{T0 + start}-2/L1:STRAIN", append=True)
    source = open_strain(tmp_path)
    assert source.detector == "L1"
    assert_array_equal(whole(source), np.r_[ramp(0, 4), ramp(4, 6) * np.nan, ramp(6, 8)])


def test_two_copies_of_one_channel_need_a_choice(tmp_path):
    for name, sign in (("raw", 1), ("filtered", -1)):
        TimeSeries(sign * ramp(0, 2), t0=T0, sample_rate=64, channel="L1:X").write(tmp_path / "a.h5", name, append=True)
    with pytest.raises(GlitchclustError, match="one of filtered, raw"):
        open_strain(tmp_path)
    assert_array_equal(whole(open_strain(tmp_path, "raw")), ramp(0, 2))


@pytest.mark.parametrize(("key", "axis"), [("{}", ("x0", "dx")), ("{}/data", ("start_time", "delta_t"))])
def test_datasets_that_are_named_for_their_detector(tmp_path, key, axis):
    with h5py.File(tmp_path / "a.hdf", "w") as file:
        for detector, sign in (("H1", -1), ("L1", 1)):
            file[key.format(detector)] = sign * ramp(0, 2)
            file[key.format(detector)].attrs.update(zip(axis, (T0, 1 / 64), strict=True))
    assert_array_equal(whole(open_strain(tmp_path, detector="L1")), ramp(0, 2))


def test_a_file_without_the_channel_is_named_unless_another_has_its_time(tmp_path, caplog):
    for name, start, channel in [("a", 0, "L1:STRAIN"), ("b", 2, "L1:MIC"), ("c", 0, "L1:MIC"), ("d", 9, "H1:MIC")]:
        write_frames(tmp_path / f"{name}.gwf", [(start, start + 2, {channel: ramp(0, 2)})])
    fault = f"{tmp_path / 'b.gwf'}: it has no channel L1:STRAIN"
    assert open_strain(tmp_path).excluded == [(T0 + 2, T0 + 4, f"unreadable file {fault}")]
    assert caplog.messages == [f"left out {fault}"]


def test_frames_without_the_channel_are_gaps(tmp_path):
    frames = [(at, at + 1, {"L1:B": ramp(0, 1)} | ({"L1:A": ramp(at, at + 1)} if at % 2 else {})) for at in range(4)]
    source = open_strain(write_frames(tmp_path / "a.gwf", frames), "L1:A")
    assert (source.segments - T0).tolist() == [[1, 2], [3, 4]]
    assert_array_equal(source.read(T0 + 3, T0 + 4).samples, ramp(3, 4))


def test_frame_versions(tmp_path):
    assert_array_equal(whole(open_strain(VERSION_9)), ramp(0, 4))
    (tmp_path / "a.gwf").write_bytes(VERSION_9.read_bytes().replace(b"IGWD\0\x09", b"IGWD\0\x0a"))
    with pytest.raises(GlitchclustError, match="frame version 10.*save it as HDF5"):
        open_strain(tmp_path)


@pytest.mark.parametrize("name", ["HLV-HW100916-968654552-1.gwf", "H-H1_GWOSC_4KHZ_R1-1126259447-32.gwf"])
def test_real_frames_read_as_in_lalframe(name):
    path = shared(f"data/strain/{name}")
    reference = gwf.OpenFile(str(path))
    file = open_series(path)
    assert sorted(file.channels) == sorted(reference.names)
    for channel in file.channels:
        (own,) = file.read(channel, 0, np.inf)
        theirs, _ = reference.decode(channel, 0)
        assert (own.start, own.sample_rate) == (theirs.start, theirs.sample_rate)
        assert_array_equal(own.samples, theirs.samples)


@pytest.mark.parametrize("packing", ["raw", "gzip"])
def test_a_changed_byte_among_a_frame_s_samples_is_noticed(tmp_path, monkeypatch, packing):
    monkeypatch.setattr(frame_vectors, "_STEP", 50)
    samples = ramp(0, 4) if packing == "gzip" else np.random.default_rng(0).integers(-(2**31), 2**31, 256, "i4")
    path = write_frames(tmp_path / "a.gwf", [(0, 4, {"L1:A": samples.view("f4") if packing == "raw" else samples})])
    contents = frame_format.read_contents(path)
    vector = contents.entry("L1:A", 0).vector
    assert (vector.packing, frame_vectors.read_vector(contents, vector).tobytes()) == (packing, samples.tobytes())
    data = bytearray(path.read_bytes())
    data[vector.data[200]] ^= 1
    path.write_bytes(data)
    assert "a.gwf" in open_strain(path).read(T0, T0 + 4).reason_missing(T0 + 1)


def test_forked_workers_do_not_share_their_place_in_a_file_that_lalframe_reads(tmp_path, monkeypatch, forking):
    samples = np.random.default_rng(0).normal(size=(200, 4096))
    path = write_frames(tmp_path / "old.gwf", [(at, at + 1, {"L1:STRAIN": row}) for at, row in enumerate(samples)])
    monkeypatch.setattr(gwf, "read_contents", lambda _: None)  # as for an early version
    source = open_strain(path)
    assert_array_equal(parallel_map(lambda at: source.read(T0 + at, T0 + at + 1).samples, range(200), 4), samples)


# Written by frameCPP: 4 s of ADC channels that hold COUNTS. Version 8 is zero-suppressed, and 9 differentiated.
marked = pytest.mark.parametrize("path", [Path(__file__).with_name(f"marked{version}.gwf") for version in (8, 9)])
SECONDS = np.arange(128) / 32
COUNTS = np.where((SECONDS >= 90 / 32) & (SECONDS < 120 / 32), 5, np.arange(128) ** 2 % 97 - 40)


@marked
@pytest.mark.parametrize(
    ("channel", "expected"),
    [
        ("L1:GOOD", COUNTS),  # with a dataValid vector of zeros
        ("L1:MASKED", np.where((SECONDS >= 1) & (SECONDS < 1.5), np.nan, COUNTS)),
        ("L1:FLAGGED", COUNTS * np.nan),
        ("V1:SLOPE", 20 - 0.5 * COUNTS),
        ("L1:SLOPE", COUNTS),
        # Each is the third of its channel's vectors, of which the first is Available_data.
        *((f"V1:{kind}", np.where(SECONDS >= 3, np.nan, COUNTS)) for kind in ("i2", "i4", "f4", "f8")),
    ],
)
def test_validity_calibration_and_the_right_vector(path, channel, expected):
    (part,) = open_series(path).read(channel, T0 + 1.25, T0 + 9)
    assert part.start == T0 + 1.25
    assert_array_equal(part.samples, expected[40:])
    source = open_strain(path, channel)
    assert_array_equal(whole(source), expected)
    left_out = [any(start <= T0 + time < end for start, end, _ in source.excluded) for time in SECONDS]
    assert left_out == np.isnan(expected).tolist()


@pytest.mark.parametrize(
    ("channel", "cause"),
    [("L1:MISFIT", "mask .* does not fit"), ("L1:TWICE", "2 vectors"), ("V1:SPECTRUM", "not a plain time series")],
)
def test_what_is_not_understood_is_refused(channel, cause):
    path = Path(__file__).with_name("marked8.gwf")
    with pytest.raises(GlitchclustError, match=f"{path.name}.*{cause}"):
        open_strain(path, channel)


def test_the_mask_within_a_vector_of_version_9(tmp_path):
    data = bytearray(VERSION_9.read_bytes())
    start = frame_format.read_contents(VERSION_9).entry("L1:STRAIN", 1).vector.record
    end = start + struct.unpack_from("<Q", data, start)[0]
    # Four bytes of the name make room for the mask, so that no other record moves.
    record = data[start:end].replace(b"\x0a\0L1:STRAIN\0", b"\x06\0other\0")
    record[-28:-10] = struct.pack("<QHQ4B", 4, 0x8000, 4, 0, 2, 0, 0)
    record[8] = 0  # no checksum
    data[start:end] = record
    (tmp_path / "a.gwf").write_bytes(data)
    assert_array_equal(whole(open_strain(tmp_path)), np.r_[ramp(0, 2.5), ramp(2.5, 3) * np.nan, ramp(3, 4)])


def test_datasets_of_one_name_are_one_channel(tmp_path):
    for file, start in ("a", 0), ("a", 40), ("b", 42):
        series = TimeSeries(ramp(start, start + 2), t0=T0 + start, sample_rate=64, name="L1:X")
        series.write(tmp_path / f"{file}.h5", path=f"{start}/strain", append=True)
    source = open_strain(tmp_path)
    assert (source.channel, source.detector, (source.segments - T0).tolist()) == ("L1:X", "L1", [[0, 2], [40, 44]])
    assert_array_equal(whole(open_strain(tmp_path / "a.h5", "40/strain")), ramp(40, 42))


@pytest.mark.parametrize("kind", ["gwf", "h5", "memory"])
def test_many_channels_of_one_file(tmp_path, kind):
    counter = 2**30 + np.arange(4, dtype="i4")
    series = TimeSeriesDict()
    for name, samples, unit in ("L1:COUNT", counter, ""), ("L1:WIND", np.arange(8.0), "m"):
        series[name] = TimeSeries(samples, t0=T0, dt=240 / len(samples), name=name, unit=unit)
    if kind != "memory":
        series.write(tmp_path / f"a.{kind}")
    file = open_series(InMemory(series) if kind == "memory" else tmp_path / f"a.{kind}")
    assert (sorted(file.channels), file.unit("L1:WIND")) == (["L1:COUNT", "L1:WIND"], "m")
    assert (file.spans("L1:COUNT") - T0).tolist() == [[0, 240]]
    (part,) = file.read("L1:COUNT", T0 + 60, T0 + 180)
    assert (part.start, part.samples.tolist()) == (T0 + 60, counter[1:3].tolist())


def test_a_flag_in_memory_is_a_series_of_numbers():
    flag = StateTimeSeries([True, False], t0=T0, dt=1, name="L1:FLAG")
    assert np.diff(open_series(InMemory(flag)).read("L1:FLAG", T0, T0 + 2)[0].samples.astype(int)) == -1
