"""How much of a merger beside a glitch survives `subtract`, and how much of the glitch does.

python benchmarks/subtraction.py [--seed S] [--cases N] [--alone]

Each family has its own strain, with coloured noise and lines, and its own run. All the run's families are subtracted.
The SNRs are those of matched filters for the true waveforms, under the true noise curve.
"""

import argparse
import tempfile
import time
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from scipy import fft
from subtraction_cases import FAMILIES, SECONDS, TIME, merger

import glitchclust
from glitchclust.simulate.noise import SAMPLE_RATE, USUAL_NOISE
from glitchclust.simulate.shapes import between

START = 1_300_000_000
LOUDNESS = {"faint": (10, 15), "middling": (25, 50), "loud": (100, 400)}
MERGER_SNR = 15


def measure(family: str, seed: int, count: int, alone: bool, folder: Path) -> pd.DataFrame:
    rng = np.random.default_rng([seed, list(FAMILIES).index(family)])
    cases = pd.DataFrame({"family": family, "loudness": np.resize(list(LOUDNESS), count)})
    cases["snr"] = [between(rng, *LOUDNESS[name]) for name in cases.loudness]
    cases["mass"] = [between(rng, 15, 150) for _ in range(count)]
    cases["lag"] = rng.choice([-1, 1], count) * rng.uniform(0.25, 0.9, count)
    cases["time"] = START + SECONDS * (np.arange(count) + 1.5)
    glitches = np.array([snr * FAMILIES[family](rng) for snr in cases.snr])
    mergers = np.array([MERGER_SNR * merger(rng, case.mass, case.lag) for case in cases.itertuples()])
    white = rng.standard_normal((count + 2, len(TIME)))
    white[1:-1] += glitches + mergers * (not alone)
    strain = USUAL_NOISE.colour(white.ravel())
    with h5py.File(folder / "strain.h5", "w") as file:
        file.create_dataset("L1:STRAIN", data=strain).attrs.update(x0=START, dx=1 / SAMPLE_RATE)
    run = glitchclust.run(strain=folder / "strain.h5", triggers=cases[["time"]], workers=1)
    began = time.process_time()
    table = glitchclust.subtract(run, folder / "out", list(run.clusters.name), overwrite=True)
    cases["cpu"] = (time.process_time() - began) / count
    with h5py.File(folder / "out/strain/strain.h5") as file:
        taken = fft.rfft(strain - file["L1:STRAIN"][()])
    asd = USUAL_NOISE.asd(fft.rfftfreq(len(strain), 1 / SAMPLE_RATE)) * np.sqrt(SAMPLE_RATE / 2)
    taken = fft.irfft(taken / asd).reshape(white.shape)[1:-1]
    # Each against the same noise with nothing else in it: a merger's SNR without the glitch, and the reverse.
    ideal, left = white[1:-1] - glitches, white[1:-1] - taken
    cases["kept"] = np.nan if alone else np.vecdot(left, mergers) / np.vecdot(ideal, mergers)
    cases["left"] = np.abs(np.vecdot(left - mergers * (not alone), glitches) / np.vecdot(white[1:-1], glitches))
    own = np.abs(cases.time.to_numpy()[:, None] - table.gps_time.to_numpy()) < SECONDS / 2
    cases["flagged"], cases["chirp"] = own @ table.other_snr.notna().to_numpy(), own @ table.chirp.to_numpy()
    return cases


def shares(cases: pd.DataFrame) -> pd.Series:
    merger_kept, glitch_gone = cases.kept >= 0.85, cases.left <= 0.1
    columns = {"merger keeps 85%": merger_kept, "glitch loses 90%": glitch_gone, "both": merger_kept & glitch_gone}
    medians = {"median kept": cases.kept.median(), "median left": cases.left.median()}
    told = cases[["flagged", "chirp"]].mean()
    return pd.Series({"cases": len(cases), **pd.DataFrame(columns).mean(), **medians, **told})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=101)
    parser.add_argument("--cases", type=int, default=45, help="of each family")
    parser.add_argument("--alone", action="store_true", help="leave the mergers out")
    parser.add_argument("--save", type=Path, help="a CSV file for the cases")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        cases = pd.concat(measure(family, args.seed, args.cases, args.alone, Path(scratch)) for family in FAMILIES)
    if args.save:
        cases.to_csv(args.save, index=False)
    sides = np.where(cases.lag < 0, "merger first", "glitch first")
    for groups in ["all"] * len(cases), cases.family, cases.loudness, pd.cut(cases.mass, [15, 30, 70, 150]), sides:
        print(cases.groupby(np.asarray(groups, str), sort=False).apply(shares).round(3).to_string(), end="\n\n")
    print(f"CPU seconds for each glitch: {cases.cpu.mean():.2f}")
