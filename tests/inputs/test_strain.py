import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
from gwpy.timeseries import TimeSeries, TimeSeriesDict
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from strain_files import T0, ramp, write_frames, write_gwosc

from glitchclust.base.errors import GlitchclustError
from glitchclust.inputs.strain import gwf
from glitchclust.inputs.strain.opening import open_strain


def frames(folder, *spans, rate=64, dtype="f8"):
    path = folder / f"L-L1_TEST-{T0 + spans[0][0]}-{spans[-1][1] - spans[0][0]}.gwf"
    return write_frames(path, [(a, b, {"L1:Strain": ramp(a, b, rate).astype(dtype)}) for a, b in spans])


def hdf5(folder, span):
    return write_gwosc(folder, *span)


def read(source, start, end):
    return source.read(T0 + start, T0 + end)


@given(
    st.lists(st.tuples(st.integers(0, 12), st.integers(1, 5), st.sampled_from([hdf5, frames])), min_size=1, max_size=4),
    st.integers(-200, 1600),
    st.integers(0, 900),
)
def test_any_arrangement_of_files_reads_as_one_series(tmp_path_factory, files, first, length):
    folder = tmp_path_factory.mktemp("strain")
    source = open_strain([write(folder, (start, start + seconds)) for start, seconds, write in files])
    stretch = read(source, first / 128, (first + length) / 128)

    times = np.array([half / 128 for half in range(first, first + length) if half % 2 == 0])
    present = np.array([any(start <= time < start + seconds for start, seconds, _ in files) for time in times], bool)
    assert np.diff(source.segments).sum() == len({t for start, n, _ in files for t in range(start, start + n)})
    if present.any():
        assert stretch.start == T0 + times[0]
        assert_array_equal(stretch.samples, np.where(present, times, np.nan))
        assert [not stretch.reason_missing(T0 + time) for time in times] == present.tolist()
    else:
        assert np.isnan(stretch.samples).all()


@pytest.mark.parametrize("suffix", ["hdf5", "gwf"])
@pytest.mark.parametrize("rate", [2048, 4096, 5000, 16384, 20000])
def test_a_glitch_across_files_with_fractional_starts(tmp_path, rate, suffix):
    samples = np.zeros(4 * rate, "f4")
    samples[2 * rate - 1 : 2 * rate + 1] = 1e-21, -2e-21
    for part, block in enumerate(np.split(samples, 2)):
        path, start = tmp_path / f"{part}.{suffix}", 0.3 + 2 * part
        if suffix == "gwf":
            write_frames(path, [(start, start + 2, {"V1:Hrec_hoft": block})])
        else:
            TimeSeries(block, t0=T0 + start, sample_rate=rate, name="V1:Hrec_hoft").write(path)
    source = open_strain(tmp_path)
    assert (source.sample_rate, source.detector) == (rate, "V1")
    np.testing.assert_allclose(source.segments - T0, [[0.3, 4.3]], atol=1e-6)
    stretch = read(source, 1.3, 3.3)
    assert stretch.start - T0 == pytest.approx(1.3, abs=1e-6)
    assert stretch.samples.dtype == np.float32
    assert_array_equal(stretch.samples, samples[rate : 3 * rate])
    assert stretch.missing == ()


def test_overlapping_files_that_disagree_are_both_named(tmp_path):
    first, second = write_gwosc(tmp_path, 0, 4), write_gwosc(tmp_path, 3, 6, samples=-ramp(3, 6))
    with pytest.raises(
        GlitchclustError, match=f"{first.name} and .*{second.name} overlap but disagree at GPS {T0 + 3}"
    ):
        read(open_strain(tmp_path), 0, 6)


def test_a_copy_in_single_precision_agrees_and_fills_holes(tmp_path):
    samples = ramp(0, 4) * 1e-21
    write_gwosc(tmp_path, 0, 4, samples=np.where(ramp(0, 4) < 1, np.nan, samples), tag="A")
    write_gwosc(tmp_path, 0, 4, samples=samples.astype("f4"), tag="B")
    np.testing.assert_allclose(read(open_strain(tmp_path), 0, 4).samples, samples, rtol=1e-7)


def test_folders_and_globs_pass_over_other_files(tmp_path):
    folder = tmp_path / "day [1]" / "frames"
    write_gwosc(folder, 0, 2), write_gwosc(folder, 3, 4)
    for name in ("README", "triggers.csv", "._L-L1_TEST.hdf5"):
        (folder / name).write_text("other")
    with h5py.File(folder / "results.h5", "w") as file:
        file["features"] = [1.0]
    for given_as in (folder, folder.parent, tmp_path / "*" / "*" / "*", tmp_path / "**" / "*.hdf5"):
        source = open_strain([given_as])
        assert (source.segments - T0).tolist() == [[0, 2], [3, 4]]
        assert source.excluded == []


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("frames.lcf", "L L1_TEST {start} 2 file://localhost{path}"),
        ("frames.cache", "L L1_TEST - - {path}"),
        ("frames.ffl", "{path}\t{start}.000000 2  0 0"),
        ("frames.ffl", "my data/{path.name} {start} 2 0 0"),
        ("frames.lcf", "{path}"),
    ],
)
def test_lists_of_files(tmp_path, name, line):
    (tmp_path / "my data").mkdir()
    lines = [line.format(path=frames(tmp_path / "my data", (a, a + 2)), start=T0 + a) for a in (2, 0, 2)]
    (tmp_path / name).write_text("# frames\n\n" + "\r\n".join(lines))
    assert_array_equal(read(open_strain(tmp_path / name), 0, 4).samples, ramp(0, 4))


def test_a_nested_list_with_a_missing_file(tmp_path):
    (tmp_path / "day.ffl").write_text(f"{frames(tmp_path, (0, 2))} {T0} 2 0 0\ngone.gwf {T0 + 2} 3 0 0\nall.ffl")
    (tmp_path / "all.ffl").write_text(f"day.ffl {T0} 5 0 0")
    source = open_strain(tmp_path / "all.ffl")
    assert source.excluded == [(T0 + 2, T0 + 5, f"unreadable file {tmp_path / 'gone.gwf'}: no such file")]


def test_files_outside_the_span_are_not_touched(tmp_path):
    write_gwosc(tmp_path, 0, 2)
    write_gwosc(tmp_path, 8, 10).write_text("broken")
    assert open_strain(tmp_path, span=(T0, T0 + 5)).excluded == []
    with pytest.raises(GlitchclustError, match=rf"GPS {T0} to {T0 + 10}\) does not overlap .*GPS 5 to 6"):
        open_strain(tmp_path, span=(5, 6))


def test_two_detectors_need_a_choice(tmp_path):
    write_gwosc(tmp_path, 0, 2, detector="H1"), write_gwosc(tmp_path, 1, 3, detector="L1")
    with pytest.raises(GlitchclustError, match=r"several detectors \(H1, L1\).*--detector"):
        open_strain(tmp_path)
    with pytest.raises(GlitchclustError, match="no channel of detector V1"):
        open_strain(tmp_path, detector="V1")
    assert (open_strain(tmp_path, detector="l1").segments - T0).tolist() == [[1, 3]]
    assert (open_strain(tmp_path, channel="H1:Strain").segments - T0).tolist() == [[0, 2]]


@pytest.mark.parametrize("suffix", ["hdf5", "gwf"])
def test_auxiliary_channels(tmp_path, suffix):
    channels = {"L1:GDS-CALIB_STRAIN": np.ones(128), "L1:PEM-MIC": np.arange(512, dtype="i2")}
    series = {name: TimeSeries(x, t0=T0, sample_rate=len(x) / 2, name=name) for name, x in channels.items()}
    TimeSeriesDict(series).write(tmp_path / f"raw.{suffix}")
    assert open_strain(tmp_path).channel == "L1:GDS-CALIB_STRAIN"
    microphone = read(open_strain(tmp_path, "L1:PEM-MIC"), 0, 2)
    assert (microphone.sample_rate, microphone.samples.dtype) == (256, np.float32)
    assert_array_equal(microphone.samples, np.arange(512))
    with pytest.raises(GlitchclustError, match="no channel L1:MIC; they have L1:GDS-CALIB_STRAIN, L1:PEM-MIC"):
        open_strain(tmp_path, "L1:MIC")


def test_two_strain_channels_are_listed(tmp_path):
    write_frames(tmp_path / "a.gwf", [(0, 1, {"L1:STRAIN": ramp(0, 1), "L1:STRAIN_CLEAN": ramp(0, 1)})])
    with pytest.raises(GlitchclustError, match="--channel one of L1:STRAIN, L1:STRAIN_CLEAN"):
        open_strain(tmp_path)


MASKS = ([127, 0, 0, 127, 0b0011111, 127], [23, 0, 0, 0b10101, 23, 0b00111])


def masked_frames(folder):
    names = ("L1:GWOSC-4KHZ_R1_DQMASK", "L1:GWOSC-4KHZ_R1_INJMASK")
    masks = {name: np.array(mask, "i4") for name, mask in zip(names, MASKS, strict=True)}
    return write_frames(folder / "a.gwf", [(0, 6, {"L1:GWOSC-4KHZ_R1_STRAIN": ramp(0, 6)} | masks)])


@pytest.mark.parametrize("write", [lambda folder: write_gwosc(folder, 0, 6, masks=MASKS), masked_frames])
def test_quality_and_injection_masks(tmp_path, write):
    path = write(tmp_path)
    no_data, injected = (T0 + 1, T0 + 3, "fails the quality flag DATA"), (T0 + 3, T0 + 4, "burst hardware injection")
    assert open_strain(path).excluded == [no_data, injected]
    strict = open_strain(path, quality=("DATA", "burst_cat2"), keep_injections=True)
    assert strict.excluded == [no_data, (T0 + 4, T0 + 5, "fails the quality flag BURST_CAT2")]
    with pytest.raises(GlitchclustError, match="no quality flag CAT2; it has DATA, CBC_CAT1"):
        open_strain(path, quality=("CAT2",))


def test_a_flag_that_the_file_lacks_is_not_assumed_to_pass(tmp_path):
    with pytest.raises(GlitchclustError, match="no quality flag BURST_CAT2; it has none"):
        open_strain(write_gwosc(tmp_path, 0, 2), quality=("BURST_CAT2",))


@pytest.mark.parametrize("write", [hdf5, frames])
def test_a_truncated_file_among_good_ones(tmp_path, write, caplog):
    paths = [write(tmp_path, (start, start + 4)) for start in (0, 4, 8)]
    os.truncate(paths[1], paths[1].stat().st_size // 2)
    source = open_strain(tmp_path)
    [(start, end, reason)] = source.excluded
    assert (start, end) == (T0 + 4, T0 + 8)
    assert paths[1].name in reason and "truncated" in reason.split(paths[1].name)[1]
    assert paths[1].name in caplog.text
    stretch = read(source, 0, 12)
    assert_array_equal(stretch.samples, np.r_[ramp(0, 4), ramp(4, 8) * np.nan, ramp(8, 12)])
    assert stretch.reason_missing(T0 + 5) == reason
    with pytest.raises(GlitchclustError, match=f"{paths[1].name}.*truncated"):
        open_strain(paths[1])


def test_damage_found_while_reading_travels_with_the_data(tmp_path):
    write_gwosc(tmp_path, 0, 2)
    path = write_gwosc(tmp_path, 2, 4, compression="gzip")
    with h5py.File(path) as file:
        offset = file["strain/Strain"].id.get_chunk_info(0).byte_offset
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(bytes(20))
    shipped = pickle.loads(pickle.dumps(open_strain(tmp_path)))
    stretch = pickle.loads(pickle.dumps(read(shipped, 0, 5)))
    assert_array_equal(stretch.samples, np.r_[ramp(0, 2), ramp(2, 5) * np.nan])
    assert path.name in stretch.reason_missing(T0 + 3)
    assert stretch.reason_missing(T0 + 4.5) == "no strain file covers this time"


def test_threads_decode_each_frame_once(tmp_path, monkeypatch):
    decoded = []
    decode = gwf.read_vector
    monkeypatch.setattr(gwf, "read_vector", lambda *args: decoded.append(args[1].start - T0) or decode(*args))
    source = open_strain(frames(tmp_path, (0, 16), (16, 32)))
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda start: read(source, start, start + 2).samples, range(0, 32, 2)))
    assert_array_equal(np.concatenate(parts), ramp(0, 32))
    assert sorted(decoded) == [0, 16]


def test_within_keeps_only_the_files_needed(tmp_path):
    paths = [write_gwosc(tmp_path, start, start + 2) for start in (0, 2, 4)]
    part = open_strain(tmp_path).within(T0 + 2, T0 + 4)
    assert [file.path for file in part.files] == [paths[1]]
    assert_array_equal(read(part, 2, 4).samples, ramp(2, 4))


def test_fingerprint_follows_the_files_and_the_channel(tmp_path):
    path = write_frames(tmp_path / "a.gwf", [(0, 1, {"L1:A": ramp(0, 1), "L1:B": ramp(0, 1)})])
    seen = [open_strain(path, "L1:A").fingerprint, open_strain(path, "L1:B").fingerprint]
    assert open_strain(tmp_path, "L1:A").fingerprint == seen[0]
    os.utime(path, (1, 1))
    seen.append(open_strain(path, "L1:A").fingerprint)
    seen.append(open_strain(path.rename(tmp_path / "b.gwf"), "L1:A").fingerprint)
    assert len(set(seen)) == 4


@pytest.mark.parametrize(
    "write",
    [lambda folder, rate: write_gwosc(folder, 2, 4, rate), lambda folder, rate: frames(folder, (2, 4), rate=rate)],
)
def test_sample_rates_must_agree_and_be_usable(tmp_path, write):
    with pytest.raises(GlitchclustError, match="sample rate is 1 Hz"):
        open_strain(write(tmp_path, 1))
    frames(tmp_path, (0, 2)), write(tmp_path, 128)
    with pytest.raises(GlitchclustError, match="sample rates differ.*128 Hz"):
        read(open_strain(tmp_path), 0, 4)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("absent.hdf5", None, "no such file"),
        ("*.gwf", None, "found no file"),
        ("a.csv", "1,2", "strain must be HDF5"),
        ("a.gwf", "<html>", "not a GWF file"),
        ("a.hdf5", "<html>", "cannot be read as HDF5"),
        ("a.lcf", "", "lists no files"),
        ("a.lcf", "L L1 0 1 osdf:///igwn/a.gwf", "line 1 names .* only local files"),
    ],
)
def test_what_is_not_strain_is_refused(tmp_path, name, text, cause):
    if text is not None:
        (tmp_path / name).write_text(text)
    with pytest.raises(GlitchclustError, match=cause):
        open_strain(tmp_path / name)


def test_a_file_that_claims_years_is_refused(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("strain", (10**12,), "f4", chunks=(1024,)).attrs.update(x0=T0, dx=1 / 64)
    with pytest.raises(GlitchclustError, match="may span up to"):
        open_strain(tmp_path)


def test_reading_needs_no_gwpy_and_prints_nothing(tmp_path):
    hdf5(tmp_path, (0, 2)), frames(tmp_path, (2, 4))
    code = (
        f"import sys; from glitchclust.inputs.strain.opening import open_strain; s = open_strain({str(tmp_path)!r});"
        "print(len(s.read(*s.segments[0]).samples), 'gwpy' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout + done.stderr == "256 False\n"
