import numpy as np
import pytest
from coloured_strain import GPS, RATE, arch, blip, sine_gaussian, strain
from gwpy.timeseries import TimeSeries
from shared_files import shared

from glitchclust.base.records import Series
from glitchclust.config.sections import SignalConfig
from glitchclust.signal.peaks import loudest_tiles
from glitchclust.signal.strain import PADDING, search, windows_at

SETTINGS = SignalConfig()


def found(series):
    return search(series, SETTINGS, (series.start, series.end))[0] - GPS


def tile_snr(window):
    return np.sqrt(loudest_tiles(np.pad(window, 2 * RATE).astype(np.float32), 6, RATE / 2)[0].max())


def test_a_sine_gaussian_gives_its_snr_and_time():
    rng = np.random.default_rng(0)
    for _ in range(60):
        frequency, q, time = 40 * 30 ** rng.random(), 3 * 20 ** rng.random(), rng.uniform(2.5, 3.5)
        sigma = q / (2 * np.pi * frequency)
        wave = sine_gaussian(100, frequency, sigma)(np.arange(6 * RATE) / RATE - time, RATE)
        energy, when = loudest_tiles(wave.astype(np.float32), 6, RATE / 2)
        assert np.sqrt(energy.max()) == pytest.approx(100, rel=0.1)
        assert when[energy.argmax()] == pytest.approx(time, abs=0.3 * sigma)


def test_noise_with_strong_lines_raises_nothing():
    series = strain(200, lines=[(60, 1e-21), (500.1, 1e-20), (500.4, 1e-20)])
    times, live, *_ = search(series, SETTINGS, (GPS, GPS + 200))
    assert len(times) == 0
    assert (live - GPS).tolist() == [[2, 198]]


@pytest.mark.parametrize("snr", [35, 300, 10_000])
@pytest.mark.parametrize(
    "shape",
    [blip, arch, lambda snr: arch(snr, 0.25, 9), lambda snr: arch(snr, 6), lambda snr: sine_gaussian(snr, 15, 0.1)],
)
def test_one_trigger_however_loud_or_long(shape, snr):
    assert found(strain(64, [(31.9, shape(snr))], 1024)) == pytest.approx([31.9], abs=0.5)


@pytest.mark.parametrize(("first", "gap", "second"), [(12, 1, 12), (60, 1, 15), (300, 1, 300), (10_000, 3, 12)])
def test_neighbours_are_told_apart(first, gap, second):
    series = strain(64, [(20, blip(first)), (20 + gap, blip(second))], 1024, lines=[(60, 1e-22)])
    assert found(series) == pytest.approx([20, 20 + gap], abs=0.01)


@pytest.mark.parametrize("cut", [96, 100.3])
@pytest.mark.parametrize("shape", [blip(20), arch(60), arch(200, 0.25, 9)])
def test_a_transient_on_a_boundary_is_found_once(shape, cut):
    whole = strain(200, [(cut, shape)], 512)
    times = []
    for start, end in (0, cut), (cut, 200):
        first, last = max(0, round((start - PADDING) * 512)), round((end + PADDING) * 512)
        part = Series(GPS + first / 512, 512, whole.samples[first:last])
        times += search(part, SETTINGS, (GPS + start, GPS + end))[0].tolist()
    assert np.array(times) - GPS == pytest.approx(found(whole), abs=2e-3)
    assert len(times) == 1


@pytest.mark.parametrize(
    ("name", "time", "snr"),
    [
        ("L-L1_GWOSC_4KHZ_R1-1187008867-32.hdf5", 1187008881.382, 551),
        ("L-L1_GWOSC_4KHZ_R1-1186741846-32.hdf5", 1186741855.769, 20),
        ("H-H1_GWOSC_O3b_4KHZ_R1-1266281937-128.gwf", 1266281982.655, 231),
        ("H-H1_LOSC_4_V2-1126259446-32.hdf5", 1126259462.423, 12.9),
        ("H-H1_GWOSC_16KHZ_R1-1126259447-32.hdf5", 1126259462.423, 12.9),
    ],
)
def test_known_transients_are_found_once(name, time, snr):
    path = shared(f"data/strain/{name}")
    if path.suffix == ".gwf":
        data = TimeSeries.read(path, "H1:GWOSC-4KHZ_R1_STRAIN")
    else:
        data = TimeSeries.read(path, format="hdf5.gwosc")
    series = Series(data.t0.value, data.sample_rate.value, data.value)
    times = search(series, SETTINGS, (series.start, series.end))[0]
    near = times[np.abs(times - time) < 2]
    assert near - time == pytest.approx([0], abs=0.05)
    assert 0.9 < tile_snr(windows_at(series, near, SETTINGS).samples[0]) / snr < 1.4
