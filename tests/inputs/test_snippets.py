import pickle
import tracemalloc

import h5py
import numpy as np
import pytest
from gwpy.timeseries import TimeSeries
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from strain_files import T0

from glitchclust.base.errors import GlitchclustError
from glitchclust.inputs.snippets import open_snippets

WAVES = np.arange(8 * 64, dtype="f4").reshape(8, 64)
TIMES = T0 + 10.0 * np.arange(8)


def write(path, times=TIMES, shape=None, **attributes):
    with h5py.File(path, "w") as file:
        content = {"shape": shape, "dtype": "f4", "chunks": True} if shape else {"data": WAVES}
        file.create_dataset("waveforms", **content).attrs.update({"sample_rate": 32} | attributes)
        if times is not None:
            file["gps_time"] = times
    return path


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("snippets")
    np.save(folder / "a.npy", np.asfortranarray(WAVES))
    series = [
        TimeSeries(wave, t0=time - 1, sample_rate=32, name="L1:X") for wave, time in zip(WAVES, TIMES, strict=True)
    ]
    given_as = [write(folder / "a.h5", whitened=True, detector="L1"), series, folder / "a.npy", WAVES, WAVES.tolist()]
    return [pickle.loads(pickle.dumps(open_snippets(source, 32))) for source in given_as]


@given(rows=st.lists(st.integers(0, 7)))
def test_rows_come_in_the_order_asked(sources, rows):
    for source in sources:
        assert_array_equal(source.read(np.array(rows)), WAVES[rows])


def test_what_each_source_states(sources):
    assert {(source.count, source.length, source.sample_rate) for source in sources} == {(8, 64, 32)}
    stated = [(source.whitened, source.has_times, source.detector) for source in sources[:4]]
    assert stated == [(True, True, "L1"), (None, True, "L1"), (None, False, ""), (None, False, "")]
    assert_array_equal(sources[0].gps_times, TIMES)
    assert_array_equal(sources[1].gps_times, TIMES)
    assert np.diff(sources[2].gps_times).min() >= 10


def test_one_series_is_one_snippet():
    source = open_snippets(TimeSeries(np.arange(65), t0=T0, sample_rate=32))
    assert (source.count, source.gps_times.tolist()) == (1, [T0 + 1])
    assert source.read([0]).dtype == float
    assert not open_snippets([TimeSeries(WAVES[0], sample_rate=32)] * 2).has_times


def test_fingerprint_follows_the_content(tmp_path):
    np.save(tmp_path / "a.npy", WAVES)
    cases = [(WAVES, 32), (WAVES + 1, 32), (WAVES, 64), (tmp_path / "a.npy", 32), (tmp_path / "a.npy", 64)]
    assert len({open_snippets(*case).fingerprint for case in [*cases, (WAVES.copy(), 32)]}) == len(cases)


def test_a_large_file_is_streamed(tmp_path):
    path = write(tmp_path / "a.h5", None, (200_000, 8192))
    tracemalloc.start()
    batch = open_snippets(path).read([199_999, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert batch.shape == (2, 8192)
    assert peak < 20e6


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"times": TIMES[:3]}, r"a.h5: gps_time has shape \(3,\), but there are 8"),
        ({"times": TIMES.astype("f4")}, "single precision"),
        ({"times": TIMES * np.nan}, "snippet 0 is not a number"),
        ({"whitened": "False"}, "must be a boolean"),
        ({"sample_rate": 0}, "sample rate is 0 Hz"),
        ({"shape": (2, 2**23)}, "past the limit"),
        ({"shape": (10**8, 64)}, "past the limit"),
    ],
)
def test_bad_files_are_refused(tmp_path, content, cause):
    with pytest.raises(GlitchclustError, match=cause):
        open_snippets(write(tmp_path / "a.h5", **content))


@pytest.mark.parametrize(
    ("source", "rate", "cause"),
    [
        (WAVES, None, "do not state their sample rate"),
        (WAVES * 1j, 32, "real numbers"),
        ([], 32, "real numbers"),
        ([WAVES[0], WAVES[1, :9]], 32, "differ in length"),
        ([TimeSeries(WAVES[0], sample_rate=rate) for rate in (32, 64)], None, "differ in sample rate"),
        (TimeSeries(WAVES[0], sample_rate=32), 64, "32 Hz, but 64 Hz was given"),
        ("absent.h5", None, "no such file"),
    ],
)
def test_bad_arguments_are_refused(source, rate, cause):
    with pytest.raises(GlitchclustError, match=cause):
        open_snippets(source, rate)


def test_objects_are_never_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", WAVES.astype(object))
    with pytest.raises(GlitchclustError, match="a.npy: .*Python objects"):
        open_snippets(tmp_path / "a.npy", 32)
