"""Time glitchclust, and its peers beside it: python benchmarks/speed.py [PART ...]

Each part prints a Markdown table. docs/speed.md says what they measure.
"""

import argparse
import contextlib
import multiprocessing
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import rivals
from reading import day, long_table
from sets import inputs, make, score
from speed_commands import runs, uses
from speed_inputs import SEED, frames, glitches
from stopwatch import CORES, as_installed, command, flags, heading, peak_memory, row, run_words, seconds
from threadpoolctl import threadpool_limits

import glitchclust
from glitchclust.base.records import Series
from glitchclust.config.sections import SignalConfig
from glitchclust.scoring import scores
from glitchclust.signal.strain import search

_SCANNED = 40  # glitches on which gwpy is timed in each round; each costs it the same
_ROUNDS = 3


def run_command(folder: Path, **environment: str) -> None:
    command(*run_words(*flags(inputs(folder))), **environment)


def run_python(folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=".") as cache:
        glitchclust.run(**inputs(folder), out="run", cache=cache, overwrite=True)


def headline() -> None:
    """In turns, so that both meet the same machine. gwpy gets one core's time, divided by the number of cores.

    The pool gives this process threads, as a notebook has, so the Python call does not fork. In `runs` it does.
    """
    folder = glitches(2000, strain=True)
    times = pd.read_csv(folder / "triggers.csv")["gps_time"]
    strain = rivals.read_strain(min((folder / "strain").iterdir()))
    cuts = [strain.crop(time - 4, time + 4, copy=True) for time in times[1 : _SCANNED + 1]]
    with multiprocessing.get_context("spawn").Pool(1, threadpool_limits, (1,)) as gwpy:
        jobs = lambda: gwpy.apply(rivals.q_scans, (cuts,)), lambda: run_command(folder), lambda: run_python(folder)
        jobs += (partial(command, *run_words(*flags(inputs(folder) | {"strain": frames(folder)}))),)
        rounds = [[seconds(job, 1) for job in jobs] for _ in range(1 + _ROUNDS)][1:]
    scans, *ours = map(median, zip(*rounds, strict=True))
    theirs = scans / _SCANNED * len(times) / CORES
    heading("2,000 glitches, strain to report", "glitchclust", f"gwpy's Q-scans on {CORES} cores", "Ratio")
    for interface, own in zip(("Command", "Python", "Command, gzipped GWF"), ours, strict=True):
        row(interface, f"{own:.2f} s", f"{theirs:.0f} s", f"{theirs / own:.1f}×")


def start_up() -> None:
    folder = glitches(150)
    heading("Start-up", "Time")
    row("`--version`", f"{seconds(lambda: command('--version'), 5):.2f} s")
    row("A whole run on 150 snippets", f"{seconds(lambda: run_command(folder), 5):.2f} s")
    first = seconds(lambda: run_command(folder, XDG_CACHE_HOME=str(Path(tempfile.mkdtemp(dir=".")).resolve())), 1)
    row("The same as a first run, which compiles", f"{first:.1f} s")
    gwpy = seconds(lambda: subprocess.run([sys.executable, "-c", "import gwpy.timeseries"], check=True))
    row("An import of gwpy", f"{gwpy:.1f} s")


def large() -> None:
    scaling((200_000,))


def series() -> None:
    heading("2,000 snippets of 40 families", "Time")
    days = [make("crowd", SEED + day) for day in range(3)]
    for number, day_folder in enumerate(days[:-1] * 2):
        catalog = f"day{number - 1}" if number else None
        glitchclust.run(**inputs(day_folder), catalog=catalog, out=f"day{number}")
    words = run_words(*flags(inputs(days[-1])))
    row("No catalogue", f"{seconds(lambda: command(*words)):.2f} s")
    row("After four days", f"{seconds(lambda: command(*words, '--catalog', 'day3')):.2f} s")


def live() -> None:
    folder = glitches(2000, strain=True)
    catalog = glitchclust.run(**inputs(folder))
    strain = rivals.read_strain(min((folder / "strain").iterdir()))
    times = iter(pd.read_csv(folder / "triggers.csv")["gps_time"][5:])

    def classify_the_next() -> None:
        time = next(times)
        glitchclust.classify(strain=strain.crop(int(time) - 24, int(time) + 8), triggers=[time], catalog=catalog)

    heading("In a process that stays up", "Time")
    row("`classify`, one glitch in 32 s of strain", f"{1000 * seconds(classify_the_next, 41):.0f} ms")


def scaling(counts: tuple[int, ...] = (2000, 20_000)) -> None:
    heading("Snippets, by the command", "Time", "Peak memory", "Error", "Clusters")
    for count in counts:
        folder = glitches(count)
        elapsed = seconds(partial(run_command, folder), 1)
        memory = peak_memory(*run_words(*flags(inputs(folder))))
        found = score(folder, glitchclust.load("run"))
        row(f"{count:,}", f"{elapsed:.1f} s", f"{memory:.2f} GiB", f"{found['misplaced']:.3f}", found["clusters"])


def peers() -> None:
    heading("Job", "glitchclust", "Peer", "Its time", "Ratio")
    for job, ours, peer, theirs in _search(), _vectors(), _snippets():
        row(job, f"{ours:.2f} s", peer, f"{theirs:.1f} s", f"{theirs / ours:.1f}×")


def _search() -> tuple[str, float, str, float]:
    strain = rivals.read_strain(min((glitches(2000, strain=True) / "strain").iterdir()))[: 1200 * 4096]
    stretches = [strain[at : at + 60 * 4096] for at in range(0, len(strain), 60 * 4096)]
    series = Series(strain.t0.value, 4096, strain.value.astype(np.float32))
    with threadpool_limits(1):
        ours = seconds(lambda: search(series, SignalConfig(), (series.start, series.end)))
        theirs = seconds(lambda: rivals.q_search(stretches), 1)
    return f"Search of {series.end - series.start:.0f} s, one core each", ours, "gwpy's `whiten` and `q_gram`", theirs


def _vectors() -> tuple[str, float, str, float]:
    rng = np.random.default_rng(SEED)
    blob = rng.choice(12, 30_000, p=rng.dirichlet(np.full(12, 2)))
    shapes, centres = rng.normal(0, 0.4, (12, 10, 10)), rng.normal(0, 2.5, (12, 10))
    features = centres[blob] + np.einsum("nab,nb->na", shapes[blob], rng.standard_normal((len(blob), 10)))
    results = []
    for method in glitchclust.FeatureClusterer().fit_predict, rivals.bayesian_mixture:
        method(features[:200])
        start = time.perf_counter()
        found = method(features)
        results += [time.perf_counter() - start, scores(blob, found)["ari"]]
    ours, our_ari, theirs, their_ari = results
    return f"30,000 vectors, ARI {our_ari:.3f}", ours, f"`BayesianGaussianMixture`, ARI {their_ari:.3f}", theirs


def _snippets() -> tuple[str, float, str, float]:
    folder = glitches(2000)
    rivals.qscan_umap(glitches(150))  # UMAP compiles in each new process, which is not held against it
    theirs = seconds(lambda: rivals.qscan_umap(folder), 1)
    return "2,000 snippets to report", seconds(lambda: run_command(folder)), "`qscan_umap` at one setting", theirs


PARTS = {
    part.__name__: part
    for part in (headline, day, start_up, runs, uses, scaling, large, series, live, long_table, peers)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    chosen = [PARTS[name] for name in parser.parse_args().parts or PARTS]
    warnings.simplefilter("ignore")
    as_installed()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        run_command(glitches(100, strain=True))  # compiles
        for part in chosen:
            part()
