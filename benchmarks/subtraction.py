"""How much of a merger beside a glitch survives `subtract`, and how much of the glitch does.

python benchmarks/subtraction.py [--seed S] [--cases N] [--snr SNR] [--unseen]

Each family has its own strain, with coloured noise and lines, and its own run. All the run's families are subtracted.
The SNRs are those of matched filters for the true waveforms, under the true noise curve.

Two kinds of case are beyond a fit that knows no waveform, by a measure that uses the true shapes and not the product:
a `buried` merger has over 15% of its energy beneath the glitch, and a `drowned` glitch over 10% beneath the noise.
A faint glitch may be `spared` with its row, and so not `chosen`, if the merger in its window is the louder.
"""

import argparse
import tempfile
import time
import zlib
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from subtraction_cases import FAMILIES, SECONDS, TIME, UNSEEN, merger

import glitchclust
from glitchclust.simulate.noise import SAMPLE_RATE, USUAL_NOISE
from glitchclust.simulate.shapes import between

START = 1_300_000_000
LOUDNESS = {"faint": (10, 15), "middling": (25, 50), "loud": (100, 400)}


def beneath(own: np.ndarray, glitch: np.ndarray) -> tuple[float, float]:
    """What a Wiener filter that knew the glitch's spectrogram would take of `own`, and leave of the glitch."""
    shares = []
    pair = np.array([own, glitch], np.float32)[:, np.abs(TIME) < 4]
    for width in 4, 16, 64, 256, 1024:
        window = np.exp(-0.5 * (np.arange(-4 * width, 4 * width, dtype=np.float32) / width) ** 2)
        frames = sliding_window_view(pair, len(window), axis=1)[:, ::width]
        power = np.abs(fft.rfft(frames * window / np.linalg.norm(window))) ** 2
        left = 1 / (1 + power[1])
        shares.append([1 - np.average(left, weights=power[0]), np.average(left, weights=power[1])])
    return tuple(np.min(shares, axis=0))


def measure(family: str, draw: Callable, seed: int, count: int, snr: float, folder: Path) -> pd.DataFrame:
    rng = np.random.default_rng([seed, zlib.crc32(family.encode())])
    cases = pd.DataFrame({"family": family, "loudness": np.resize(list(LOUDNESS), count)})
    cases["snr"] = [between(rng, *LOUDNESS[name]) for name in cases.loudness]
    cases["mass"] = [between(rng, 15, 150) for _ in range(count)]
    cases["lag"] = rng.choice([-1, 1], count) * rng.uniform(0.25, 0.9, count)
    cases["time"] = START + SECONDS * (np.arange(count) + 1.5)
    glitches = np.array([case.snr * draw(rng) for case in cases.itertuples()])
    mergers = np.array([merger(rng, case.mass, case.lag) for case in cases.itertuples()])
    cases[["buried", "drowned"]] = np.array(list(map(beneath, mergers, glitches))) > [0.15, 0.1]
    white = rng.standard_normal((count + 2, len(TIME)))
    white[1:-1] += glitches + snr * mergers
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
    both = white[1:-1]
    left = white[1:-1] - taken
    cases["kept"] = np.vecdot(left, mergers) / np.vecdot(both - glitches, mergers) if snr else 1.0
    cases["left"] = np.abs(np.vecdot(left - snr * mergers, glitches) / np.vecdot(both - snr * mergers, glitches))
    own = np.abs(cases.time.to_numpy()[:, None] - table.gps_time.to_numpy()) < SECONDS / 2
    told = {"chosen": table.snr > 0, "other": table.other_snr.notna(), "chirp": table.chirp, "noted": table.note != ""}
    return cases.assign(**{name: own @ rows.to_numpy(bool) for name, rows in told.items()})


def shares(cases: pd.DataFrame) -> pd.Series:
    kept = cases.kept >= 0.85
    gone = cases.left <= 0.1
    columns = {
        "keeps 85%": kept,
        "if not buried": kept[~cases.buried],
        "loses 90%": gone,
        "if not drowned": gone[~cases.drowned],
        "nor spared": gone[~cases.drowned & cases.chosen],
        "both": kept & gone,
        "half erased": cases.kept < 0.5,
        "lost unnoted": ~kept & ~cases.noted,
        **cases[["buried", "drowned", "chosen", "other", "chirp"]],
    }
    return pd.Series({"cases": len(cases), **{name: values.mean() for name, values in columns.items()}})


def print_shares(cases: pd.DataFrame) -> None:
    sides = np.where(cases.lag < 0, "merger first", "glitch first")
    groups = ["all"] * len(cases), cases.family, cases.loudness, pd.cut(cases.mass, [15, 30, 70, 150]), sides
    print(
        pd.concat(cases.groupby(np.asarray(one, str), sort=False).apply(shares) for one in groups).round(3).to_string()
    )
    print(f"CPU seconds for each glitch: {cases.cpu.mean():.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seed", type=int, default=505)
    parser.add_argument("--cases", type=int, default=30, help="of each family")
    parser.add_argument("--snr", type=float, default=15, help="of the mergers; 0 leaves them out")
    parser.add_argument("--unseen", action="store_true", help="use families that guided no choice in the fit")
    parser.add_argument("--save", type=Path, help="a CSV file for the cases")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        families = (UNSEEN if args.unseen else FAMILIES).items()
        cases = pd.concat(
            [measure(*one, args.seed, args.cases, args.snr, Path(scratch)) for one in families], ignore_index=True
        )
    if args.save:
        cases.to_csv(args.save, index=False)
    print_shares(cases)
