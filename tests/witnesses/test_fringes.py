from dataclasses import replace

import h5py
import numpy as np
import pandas as pd
import pytest
from auxiliary_days import START, smooth, write_series
from scipy import signal

import glitchclust
from glitchclust import GlitchclustError, witness
from glitchclust.base.records import Series
from glitchclust.inputs.auxiliary.units import motion_unit, wavelength_in_microns
from glitchclust.runs.assembly import assemble
from glitchclust.timing.fringes import speed_of

RATE = 32
SECONDS = 2400
CLOCK = np.arange(RATE * SECONDS) / RATE


def swing(rng, microns):
    """Positions that swing at the microseism's pace."""
    sos = signal.butter(2, [0.13, 0.2], "bandpass", fs=RATE, output="sos")
    position = signal.sosfiltfilt(sos, rng.standard_normal(len(CLOCK)))
    return microns * position / position.std()


def arches(rng, position, multiple, wavelength=1.064):
    """A glitch at the top of each arch that reaches 15 Hz."""
    fringe = multiple * 2 * np.abs(np.gradient(position, CLOCK)) / wavelength
    tops = signal.find_peaks(fringe, 15)[0]
    times = START + CLOCK[tops] + rng.normal(0, 0.15, len(tops))
    return pd.DataFrame({"gps_time": times, "peak_frequency": fringe[tops] * rng.lognormal(-0.02, 0.02, len(tops))})


@pytest.fixture(scope="module")
def optics():
    rng = np.random.default_rng(0)
    weather = np.exp(0.3 * np.interp(CLOCK, np.arange(SECONDS), smooth(rng, SECONDS, 15)))
    return {f"L1:SUS-{name}": swing(rng, size) * weather for name, size in zip("ABCDE", [3, 1.5, 3, 2, 1], strict=True)}


@pytest.fixture(scope="module")
def table(optics):
    rng = np.random.default_rng(1)
    return pd.concat([arches(rng, optics["L1:SUS-A"], 1), arches(rng, optics["L1:SUS-B"], 2)], ignore_index=True)


def written(folder, channels, unit=None):
    path = write_series(folder / "motion.h5", {name: (RATE, samples) for name, samples in channels.items()})
    with h5py.File(path, "r+") as file:
        for dataset in file.values() if unit else ():
            dataset.attrs["unit"] = unit
    return path


def harmonics(table, motion, **options):
    found = witness(table, motion=motion, workers=1, **options).fringes
    return sorted(zip(found.channel, found.harmonic, strict=True))


GUILTY = [("L1:SUS-A", 1), ("L1:SUS-B", 2)]


@pytest.mark.parametrize("unit", [None, "m", "nm / s"])
def test_both_optics_are_found_with_their_harmonics_in_any_unit(optics, table, tmp_path, unit):
    convert = {None: lambda x: x + 5000, "m": lambda x: x * 1e-6, "nm / s": lambda x: 1000 * np.gradient(x, CLOCK)}[
        unit
    ]
    assert harmonics(table, written(tmp_path, {name: convert(x) for name, x in optics.items()}, unit)) == GUILTY


def test_the_shares_are_those_of_the_members(optics, table, tmp_path):
    row = witness(table, motion=written(tmp_path, optics)).fringes.set_index("channel").loc["L1:SUS-A"]
    own = len(arches(np.random.default_rng(1), optics["L1:SUS-A"], 1)) / len(table)
    assert own - 0.03 < row.share < own + row.chance_share and row.chance_share < row.share / 3


def test_optics_that_only_share_the_weather_are_not_blamed(optics, table, tmp_path):
    assert harmonics(table, written(tmp_path, optics), channels="L1:SUS-[C-E]") == []


def test_nor_are_those_that_share_each_group_of_waves(tmp_path):
    rng = np.random.default_rng(5)
    envelope = 9 * np.exp(-((CLOCK % 30 - 15) ** 2) / 50)
    phases = [np.angle(signal.hilbert(swing(rng, 1))) for _ in range(5)]
    guilty, *innocent = (envelope * np.cos(phase) for phase in phases)
    assert harmonics(arches(rng, guilty, 1), written(tmp_path, dict(zip("ABCD", innocent, strict=True)))) == []


def test_an_optic_that_swings_partly_in_step_is_not_blamed_but_a_twin_is(optics, table, tmp_path):
    guilty = optics["L1:SUS-A"]
    more = {"L1:SUS-NEAR": 0.9 * guilty + 0.4 * optics["L1:SUS-C"], "L1:SUS-TWIN": guilty + 0.01 * optics["L1:SUS-C"]}
    found = witness(table, motion=written(tmp_path, optics | more)).fringes
    assert sorted(found.channel) == ["L1:SUS-A", "L1:SUS-B", "L1:SUS-TWIN"]
    assert found.note.str.contains("too like").sum() == 1


def test_a_miscalibrated_sensor_follows_at_no_harmonic(optics, table, tmp_path):
    found = witness(table, motion=written(tmp_path, {"L1:SUS-A": optics["L1:SUS-A"] / 1.4}, "um"), out=tmp_path / "out")
    (row,) = pd.read_csv(tmp_path / "out/witness_fringes.csv").itertuples()
    assert np.isnan(row.harmonic) and row.scale == pytest.approx(1.4, rel=0.04) and "no harmonic" in row.note
    assert len(found.fringes) == 1 and "no harmonic" in (tmp_path / "out/report.html").read_text()


def test_stacked_harmonics_of_another_laser_each_get_a_row(optics, tmp_path):
    rng = np.random.default_rng(2)
    stacked = pd.concat([arches(rng, optics["L1:SUS-A"], k, 1.55).sample(60, random_state=k) for k in (2, 3)])
    assert harmonics(stacked, written(tmp_path, optics), wavelength=1550) == [("L1:SUS-A", 2), ("L1:SUS-A", 3)]


def test_gaps_and_a_noisy_sensor_do_no_harm(optics, table, tmp_path):
    rng = np.random.default_rng(3)
    noisy = {name: np.where(CLOCK // 300 == 3, np.nan, x + rng.normal(0, 0.2, len(x))) for name, x in optics.items()}
    assert harmonics(table, written(tmp_path, noisy)) == GUILTY


def test_what_motion_needs_is_named(optics, table, tmp_path):
    with pytest.raises(GlitchclustError, match="peak_frequency"):
        witness(table[["gps_time"]], motion=written(tmp_path, optics))
    with pytest.raises(GlitchclustError, match="acceleration"):
        witness(table, motion=written(tmp_path, optics, "m/s^2"))
    with pytest.raises(GlitchclustError, match="must be time series"):
        witness(table, motion=table)


@pytest.mark.parametrize("hertz", [0.15, 3.0])
def test_the_speed_is_that_of_a_sine(hertz):
    speed = speed_of(Series(100.0, RATE, np.sin(2 * np.pi * hertz * CLOCK[: 200 * RATE])), False)
    times = speed.start - 100 + np.arange(len(speed.samples)) / speed.sample_rate
    middle = (times > 20) & (times < 180)
    expected = 2 * np.pi * hertz * np.abs(np.cos(2 * np.pi * hertz * times))
    assert speed.samples[middle] == pytest.approx(expected[middle], abs=0.01 * expected.max())


@pytest.mark.parametrize(
    ("text", "microns", "is_velocity"),
    [("µm", 1, False), ("microns", 1, False), ("10^-6 m", 1, False), ("m s^-1", 1e6, True), ("nm/sec", 1e-3, True)],
)
def test_units_are_read_as_files_spell_them(text, microns, is_velocity):
    assert motion_unit(text) == (pytest.approx(microns), is_velocity, True)


def test_a_wavelength_is_read_or_refused():
    assert [wavelength_in_microns(one) for one in (1550, "1550nm", 1.55, 1.55e-6)] == pytest.approx([1.55] * 4)
    for wrong in 0, "red", "3 s", 1e6:
        with pytest.raises(GlitchclustError, match="wavelength"):
            wavelength_in_microns(wrong)


def test_the_fringe_is_drawn_through_the_arches_of_a_runs_members(tmp_path):
    from gwpy.timeseries import TimeSeries

    rng = np.random.default_rng(4)
    time = np.arange(512 * 240) / 512
    starts = np.arange(12, 230, 12) + rng.uniform(-2, 2, 19)
    position = sum(rng.uniform(10, 20) * np.tanh((time - at) / 0.8) * (-1) ** n for n, at in enumerate(starts))
    strain = rng.standard_normal(len(time)) + 2 * signal.filtfilt(
        *signal.butter(4, 15, "highpass", fs=512), np.sin(4 * np.pi * position / 1.064)
    )
    sampler = {"sweeps": 8, "max_sweeps": 8, "chains": 2}
    strain = TimeSeries(strain, t0=START, sample_rate=512, name="L1:STRAIN")
    run = glitchclust.run(strain=strain, signal={"sample_rate": 1024}, sampler=sampler, workers=1)
    clustering = replace(run.clustering, cluster=np.full(len(run.cluster), "arch", object))
    glitchclust.save(assemble(run.observation, clustering, run.space.embed(run.glitches)), tmp_path / "run")
    witness(tmp_path / "run", motion=TimeSeries(position[::16], t0=START, sample_rate=32, name="L1:SUS-A", unit="um"))
    (fringe,) = glitchclust.load(tmp_path / "run").witnesses.fringe_matches
    assert fringe.harmonic == 1 and len(fringe.arches) == 3
    page = (tmp_path / "run/report.html").read_text()
    for arch in fringe.arches:
        *_, low, high = arch.view
        brightest = np.geomspace(low, high, len(arch.levels))[arch.levels[:, arch.levels.shape[1] // 2].argmax()]
        assert np.interp(0, arch.offsets, arch.fringe) == pytest.approx(brightest, rel=0.2)
        assert f"GPS {arch.time:.3f}" in page.partition('class="fringe"')[2]
