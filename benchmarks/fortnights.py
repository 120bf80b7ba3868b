"""The names and the news of simulated fortnights, through the command and as the challenge scores them.

    python benchmarks/fortnights.py CHALLENGE_DIR [--seeds 0 1 ...] [--only changing|steady] [--rare HZ Q] [--keep DIR]

`glitchclust` must be on the PATH. Each day's strain is deleted once its run is made.

The detector's noise truly changes on day 4 of a changing fortnight, but the challenge counts the item that says so as
false. So false items are given both ways.
"""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import glitchclust

NOISE_CHANGES = 4  # the day


def sparing_the_disk(challenge):
    """Let each day's strain replace that of the day before."""
    write_day = challenge.write_day

    def write_alone(out, *arguments):
        for strain in out.parent.glob("day*/strain.h5"):
            strain.unlink()
        write_day(out, *arguments)

    challenge.write_day = write_alone


def measure(challenge, folder, seed, steady, rare):
    score = challenge.score(*challenge.serve(folder, seed, steady, rare))
    for strain in folder.glob("day*/strain.h5"):
        strain.unlink()
    runs = sorted(folder.glob("run*"))
    told = [sentence for run in runs for sentence in pd.read_csv(run / "news.csv")["sentence"]]
    score["noise told"] = not steady and any(
        day == NOISE_CHANGES and pd.isna(family) and kind == "drift" for day, family, kind in score["false news"]
    )
    score["history agrees"] = glitchclust.history(runs, folder / "history").news["sentence"].tolist() == told
    return score


def summarise(scores, steady):
    table = pd.DataFrame(scores)
    false = table["false news"].map(len)
    print(f"names wrong: {table['names wrong'].mean():.1%} on average, {table['names wrong'].max():.1%} at worst")
    print(f"false items in a fortnight, as the challenge counts them: {false.mean():.1f}")
    print(f"the history agrees with the daily news in {table['history agrees'].sum()} of {len(table)}")
    if steady:
        return
    print(f"false items but for the change of the noise: {np.mean(false - table['noise told']):.1f}")
    print(f"noise: told on its day in {table['noise told'].sum()} of {len(table)}")
    for event in "new", "storm", "gone", "drift":
        print(f"{event}: told in {sum(event not in missed for missed in table['news missed'])} of {len(table)}")
    print(f"rare family's F1 from its third day: {table['rare F1 from its third day'].mean():.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("challenge", type=Path)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(10))
    parser.add_argument("--only", choices=["changing", "steady"])
    parser.add_argument("--rare", type=float, nargs=2, metavar=("HZ", "Q"), help="another shape for the rare family")
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the runs")
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.challenge))
    challenge = importlib.import_module("fortnight")
    sparing_the_disk(challenge)
    rare = challenge.RARE
    if arguments.rare:
        frequency, q = arguments.rare
        rare = challenge.f.sine_gaussian((0.93 * frequency, 1.07 * frequency), (0.75 * q, 1.35 * q))
    for kind in [arguments.only] if arguments.only else ["changing", "steady"]:
        scores = []
        for seed in arguments.seeds:
            with tempfile.TemporaryDirectory() as scratch:
                folder = (arguments.keep or Path(scratch)) / f"{kind}{seed}"
                scores.append(measure(challenge, folder, seed, kind == "steady", rare))
            print(kind, seed, scores[-1], flush=True)
        summarise(scores, kind == "steady")


if __name__ == "__main__":
    main()
