"""Do `export` and `subtract` spare gravitational waves, and still veto and remove the glitches?

python benchmarks/mergers.py [challenge] [kinds] [real] [events] [gw170817] [--seeds S ...]

challenge  the challenge's mergers among glitches and under them, scored by its own script
kinds      lone mergers that are lighter, heavier, fainter or precessing, in the noise of LIGO and of Virgo
real       the share of real glitches that is spared
events     which rows of the real strain files are spared
gw170817   its SNR in L1 as the glitch is subtracted, with and without --signal and --protect

`older` is the same run without the remainders and spectra that formats 1 and 2 did not keep.
"""

import argparse
import ast
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import h5py
import lal
import lalsimulation
import numpy as np
import pandas as pd
from gwpy.timeseries import TimeSeries
from scipy import fft
from scipy.signal.windows import tukey
from sets import CHALLENGE, SHARED

import glitchclust
from glitchclust.base import intervals
from glitchclust.chirps.screen import screen, screen_rows, spared_spans
from glitchclust.config.parsing import make_config
from glitchclust.observe.observation import observe
from glitchclust.observe.observed import Observation
from glitchclust.signal.spectra import FREQUENCIES, concatenate_spectra
from glitchclust.simulate.shapes import between

START = 1_300_000_000
RATE = 2048
SPACING = 16  # seconds
COUNT = 40  # mergers of each kind, for each seed and detector
NOISE = {"LIGO": "H-H1_GWOSC_O3b_4KHZ_R1-1266281937-128.gwf", "Virgo": "V-V1_GWOSC_4KHZ_R1-1187008867-32.hdf5"}
EVENTS = 1126259462.42, 1186741861.53, 1242442967.44, 1187008882.44  # GW150914, GW170814, GW190521 and GW170817
KINDS = {  # total mass, SNR, and the most spin in the plane of the orbit
    "25-200 Msun": ((25, 200), (12, 25), 0),
    "precessing": ((25, 200), (12, 25), 0.6),
    "SNR 8-12": ((25, 200), (8, 12), 0),
    "SNR 25-100": ((25, 200), (25, 100), 0),
    "200-400 Msun": ((200, 400), (12, 25), 0),
    "10-25 Msun": ((10, 25), (12, 25), 0),
    "3-10 Msun": ((3, 10), (12, 25), 0),
}


def scored(job: str, *words: object) -> dict[str, float]:
    line = [sys.executable, "-B", CHALLENGE / "mergers.py", job, *map(str, words)]
    return ast.literal_eval(subprocess.run(line, check=True, capture_output=True, text=True).stdout or "{}")


def challenge(seed: int, folder: Path) -> dict[str, float]:
    scored("make", folder, "--seed", seed)
    run = glitchclust.run(strain=folder / "strain.h5", triggers=folder / "triggers.csv", workers=1)
    older = replace(run, observation=as_older(run.observation))
    results = {}
    for name, given in {"": run, "older: ": older}.items():
        glitchclust.export(given, folder / "export", overwrite=True)
        shares = scored("vetoes", folder, folder / "export")
        results |= {f"{name}{kind} vetoed": share for kind, share in shares.items()}
    for name, signal in {"": None, "signal: ": folder / "signals.h5"}.items():
        table = glitchclust.subtract(run, folder / "out", list(run.clusters["name"]), signal=signal, overwrite=True)
        shares = scored("cleaned", folder, folder / "out") | noted(folder, table)
        results |= {name + kind: share for kind, share in shares.items()}
    return results


def noted(folder: Path, table: pd.DataFrame) -> dict[str, float]:
    """How many mergers lost 15% of their SNR with no note, and the share of the lone glitches that have one."""
    truth = pd.read_csv(folder / "truth.csv")
    with h5py.File(folder / "strain.h5") as before, h5py.File(folder / "out/strain/strain.h5") as after:
        (channel,) = before
        rate = round(1 / before[channel].attrs["dx"])
        taken = fft.rfft(before[channel][()] - after[channel][()])
    code = f"import families, numpy; numpy.save({str(folder / 'asd')!r}, [families.F, families.asd(families.F)])"
    subprocess.run([sys.executable, "-B", "-c", code], cwd=CHALLENGE, check=True)
    asd = np.interp(np.linspace(0, rate / 2, len(taken)), *np.load(folder / "asd.npy"))
    taken = fft.irfft(taken / asd / np.sqrt(rate / 2))
    tracks = np.column_stack(list(np.load(folder / "tracks.npz").values()))
    spans = [slice((at - 2) * rate, (at + 2) * rate) for at in truth["at"]]
    is_lost = np.abs([np.linalg.lstsq(tracks[span], taken[span])[0][0] for span in spans]) >= 0.15
    has_note = intervals.contains(table["gps_time"][table["note"] != ""].to_numpy()[:, None] + [-1, 1], truth.gps_time)
    return {
        "lost with no note": (is_lost & ~has_note).sum(),
        "lone glitch noted": has_note[truth.kind == "glitch"].mean(),
    }


def as_older(observation: Observation) -> Observation:
    glitches = replace(observation.glitches, remainders=0 * observation.glitches.remainders)
    return replace(observation, glitches=glitches, spectra=concatenate_spectra([]))


def merger(rng: np.random.Generator, masses: tuple[float, float], tilt: float, gain: np.ndarray) -> np.ndarray:
    """IMRPhenomXPHM, whitened, of unit norm, and merging a second before the end of SPACING seconds."""
    share = rng.uniform(0.5, 0.77)
    pair = between(rng, *masses) * np.array([share, 1 - share]) * lal.MSUN_SI
    spins = rng.uniform(-1, 1, 6) * np.tile([tilt, tilt, 0.35], 2)
    place = 1e9 * lal.PC_SI, rng.uniform(0, 1.3), rng.uniform(0, 2 * np.pi), 0, 0, 0
    lowest = max(14, 100 * (pair.sum() / lal.MSUN_SI) ** (-5 / 8))  # so that it is shorter than SPACING
    grid = 1 / SPACING, lowest, RATE / 2, 20
    plus, _ = lalsimulation.SimInspiralChooseFDWaveform(*pair, *spins, *place, *grid, None, lalsimulation.IMRPhenomXPHM)
    samples = np.roll(fft.irfft(plus.data.data[: len(gain)] * gain), -RATE)
    return samples / np.linalg.norm(samples)


def lone_mergers(kind: str, asd: np.ndarray, seed: int) -> pd.DataFrame:
    """Whether each one's merger is clear of vetoes, and whether the run sees it at all."""
    masses, snrs, tilt = KINDS[kind]
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    asd = np.minimum(asd, asd[np.isfinite(asd)].max())
    gain = 1 / np.interp(fft.rfftfreq(SPACING * RATE, 1 / RATE), FREQUENCIES, asd)
    white = np.concatenate([rng.uniform(*snrs) * merger(rng, masses, tilt, gain) for _ in range(COUNT)])
    white = np.pad(white, (0, SPACING * RATE)) + rng.standard_normal(len(white) + SPACING * RATE)
    colour = np.interp(fft.rfftfreq(len(white), 1 / RATE), FREQUENCIES, asd)
    strain = TimeSeries(fft.irfft(fft.rfft(white) * colour), t0=START, sample_rate=RATE, name="X1:STRAIN")
    times = START + SPACING * np.arange(1.0, COUNT + 1) - 1
    observed = observe(make_config(strain=strain, triggers=times, signal={"sample_rate": RATE}, workers=1))
    is_seen = np.isin(times, observed.triggers["trigger_time"][observed.glitches["log_evidence"] > 5])
    table = pd.DataFrame({"seen": is_seen})
    for name, given in {"spared": observed, "older": as_older(observed)}.items():
        found = screen(given.glitches, given.spectra)
        table[name] = intervals.contains(spared_spans(found[found["is_chirp"]]), times)
        table[f"{name}, if seen"] = table[name].where(is_seen).astype(float)
    return table


def kinds(seeds: list[int]) -> pd.DataFrame:
    curves = {
        name: observe(make_config(strain=SHARED / "data/strain" / file, workers=1)).spectra.asd[0].astype(float)
        for name, file in NOISE.items()
    }
    shares = {
        (kind, name): pd.concat(lone_mergers(kind, asd, seed) for seed in seeds).mean()
        for kind in KINDS
        for name, asd in curves.items()
    }
    return pd.DataFrame(shares).T


def real() -> pd.DataFrame:
    """The thresholds were chosen on the even rows of the real sets, and on `generated`."""
    counts = {}
    for name in "real_o3a", "real_hour", "real_faint", "real_raw_1s", "generated":
        observed = observe(make_config(snippets=SHARED / "data" / name / "snippets.h5", workers=1))
        spared, older = (screen(one.glitches, one.spectra)["is_chirp"] for one in (observed, as_older(observed)))
        counts[name] = len(spared), spared[::2].sum(), spared[1::2].sum(), older.sum()
    return pd.DataFrame(counts, ["glitches", "spared, even rows", "spared, odd rows", "older"]).T


def events() -> pd.DataFrame:
    """The search's rows, and one at each merger that it does not find."""
    tables = {}
    for path in sorted((SHARED / "data/strain").glob("[HLV][-1]*[-_][13]2*")):
        run = glitchclust.run(strain=path, workers=1)
        times = np.array([time for time in EVENTS if intervals.contains(run.live, time)])
        if missed := [time for time in times if not np.any(np.abs(run.times - time) < 0.5)]:
            run = glitchclust.run(strain=path, triggers=np.r_[run.times, missed], workers=1)
        table = screen_rows(run, np.arange(len(run.times))).drop(columns=["chirp_time", "start_time", "end_time"])
        tables[path.name] = table.assign(merger=intervals.contains(times[:, None] + [-0.5, 0.5], run.times))
    return pd.concat(tables)


def inspiral(strain: TimeSeries, chirp_mass: float, ratio: float) -> np.ndarray:
    """The spectrum of two neutron stars that merge at the start of the strain, from 50 Hz, so that they last 15 s."""
    pair = chirp_mass * (1 + ratio) ** 0.2 / ratio**0.6 * np.array([1, ratio]) * lal.MSUN_SI
    grid = 1 / strain.duration.value, 50, strain.sample_rate.value / 2, 50
    model = lalsimulation.IMRPhenomD
    plus, _ = lalsimulation.SimInspiralChooseFDWaveform(*pair, *[0] * 6, 1e8 * lal.PC_SI, *[0] * 5, *grid, None, model)
    return plus.data.data[: len(strain) // 2 + 1]


def gw170817(folder: Path) -> pd.DataFrame:
    """The waveform is the best of a grid, on gated strain. The SNRs are from gwpy's spectrum, not from the product."""
    path = SHARED / "data/strain/L-L1_GWOSC_4KHZ_R1-1187008867-32.hdf5"
    strain = TimeSeries.read(path, format="hdf5.gwosc")
    frequency = fft.rfftfreq(len(strain), strain.dt.value)
    asd = strain.asd(4, method="median")
    gain = (frequency > 25) * (frequency < 1000) / np.interp(frequency, asd.frequencies.value, asd.value)
    run = glitchclust.run(strain=path, workers=1)
    peak = run.times[run.glitches["snr"].argmax()]
    is_near = np.abs(strain.times.value - EVENTS[-1]) < 0.1

    def whitened(series: TimeSeries) -> np.ndarray:
        return fft.irfft(fft.rfft(series.value * tukey(len(series), 1 / 16)) * gain) * np.sqrt(2 * series.dt.value)

    def snrs(white: np.ndarray, spectrum: np.ndarray) -> np.ndarray:
        template = spectrum * gain / np.linalg.norm(fft.irfft(spectrum * gain))
        return 2 * np.abs(fft.ifft(fft.rfft(white) * template.conj(), len(white))) * is_near

    during = np.abs(strain.times.value - peak) < 0.25
    gated = whitened(strain) * ~during
    grid = (inspiral(strain, mass, ratio) for mass in np.arange(1.196, 1.199, 1e-4) for ratio in (0.7, 0.8, 0.9, 1))
    best = max(grid, key=lambda spectrum: snrs(gated, spectrum).max())
    signal = TimeSeries(np.roll(fft.irfft(best), snrs(gated, best).argmax()), t0=strain.t0, dt=strain.dt)
    options = {"subtracted": {}, "with --signal": {"signal": signal}}
    options |= {f"protected from {lag} ms": {"protect": (peak + lag / 1000, peak + 3)} for lag in (0, 18, 38, 100)}
    versions = {"as recorded": whitened(strain), "gated": gated}
    told = {}
    for name, own in options.items():
        told[name] = glitchclust.subtract(run, folder / "out", time=peak, overwrite=True, **own).iloc[0]
        versions[name] = whitened(TimeSeries.read(folder / "out/strain" / path.name, format="hdf5.gwosc"))
    rows = {name: (snrs(white, best).max(), np.linalg.norm(white[during])) for name, white in versions.items()}
    table = pd.DataFrame(rows, ["signal's SNR", "norm within 0.25 s"]).T
    return table.join(pd.DataFrame(told).T[["snr", "residual_snr", "signal_snr_before", "signal_snr_after", "note"]])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["challenge", "kinds", "real", "events", "gw170817"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[7002, 7003, 7004, 7005, 7006])
    args = parser.parse_args()
    if "challenge" in args.parts:
        with tempfile.TemporaryDirectory() as scratch:
            table = pd.DataFrame({seed: challenge(seed, Path(scratch)) for seed in args.seeds})
        print(table.assign(mean=table.mean(axis=1)).round(3).to_string())
    if "kinds" in args.parts:
        print(kinds(args.seeds).round(3).to_string())
    if "real" in args.parts:
        print(real().to_string())
    if "events" in args.parts:
        print(events().round(2).to_string())
    if "gw170817" in args.parts:
        with tempfile.TemporaryDirectory() as scratch:
            print(gw170817(Path(scratch)).round(1).to_string())
