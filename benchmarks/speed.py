"""Time glitchclust and its peers side by side: python benchmarks/speed.py [PART ...]"""

import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import h5py
import numpy as np
import pandas as pd
import rivals
from scipy import fft
from sets import SHARED, answers, inputs, make, score
from threadpoolctl import threadpool_limits

import glitchclust
from glitchclust.base.records import Series
from glitchclust.config.sections import SignalConfig
from glitchclust.scoring import scores
from glitchclust.signal.strain import search
from glitchclust.signal.tiles import tiling
from glitchclust.waveform.descriptors import NAMES

SEED = 101
CORES = len(os.sched_getaffinity(0))
SHORT_FILE = SHARED / "data/strain/L-L1_GWOSC_4KHZ_R1-1186741846-32.hdf5"
_SCANNED = 128  # glitches on which gwpy is timed; each costs it the same
_REPEATS = 3


def seconds(job: Callable[[], object], repeats: int = _REPEATS) -> float:
    """The median wall time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return median(times)


def command(*words: object, **environment: str) -> float:
    """Run the command with no finished work to reuse, and return its peak memory in GiB."""
    shutil.rmtree(".glitchclust-cache", ignore_errors=True)
    # A child's own figure would count the memory of this process, which it starts as a copy of.
    peak = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read().split('VmHWM:')[1]))"
    code = f"{peak}; from glitchclust.cli import main; main()"
    line = [sys.executable, "-c", code, "--quiet", *map(str, words)]
    printed = subprocess.run(line, env=os.environ | environment, stdout=subprocess.PIPE, text=True, check=True).stdout
    return int(printed.split("kB")[0].split()[-1]) / 2**20


def flags(options: dict[str, Any]) -> list[object]:
    return [word for name, value in options.items() for word in (f"--{name}", value)]


def run_command(folder: Path, out: str = "run") -> float:
    return command("run", *flags(inputs(folder)), "--out", out, "--overwrite")


def run_python(folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=".") as cache:
        glitchclust.run(**inputs(folder), out="run", cache=cache, overwrite=True)


def on_all_cores(job: Callable[[list], None], items: list) -> float:
    """Seconds that processes, started and warm, take to share out the items."""
    with multiprocessing.get_context("spawn").Pool(CORES, threadpool_limits, (1,)) as pool:
        pool.map(job, [items[:2]] * CORES)
        return seconds(lambda: pool.map(job, [items[core::CORES] for core in range(CORES)]), 1)


def compare(what: str, ours: float, peer: str, theirs: float) -> None:
    print(f"| {what} | {ours:.2f} s | {peer} | {theirs:.1f} s | {theirs / ours:.1f}× |", flush=True)


def whole() -> None:
    folder = make("zoo", SEED, strain=True)
    times = pd.read_csv(folder / "triggers.csv")["gps_time"]
    strain = rivals.read_strain(min((folder / "strain").iterdir()))
    cuts = [strain.crop(time - 4, time + 4, copy=True) for time in times[:_SCANNED]]
    alone, shared = seconds(lambda: rivals.q_scans(cuts), 1), on_all_cores(rivals.q_scans, cuts)
    for interface, job in ("command", run_command), ("Python", run_python):
        ours = seconds(lambda job=job: job(folder))
        for cores, theirs in ("one process", alone), (f"{CORES} processes", shared):
            compare(f"Strain to report, {interface}", ours, f"`q_transform`, {cores}", theirs * len(times) / _SCANNED)


def snippets() -> None:
    folder = make("zoo", SEED)
    rivals.qscan_umap(make("zoo", SEED, 200))  # UMAP compiles in each new process, which is not held against it
    theirs = seconds(lambda: rivals.qscan_umap(folder), 2)
    for interface, job in ("command", run_command), ("Python", run_python):
        compare(f"Snippets to report, {interface}", seconds(lambda job=job: job(folder)), "`qscan_umap`", theirs)


def triggers() -> None:
    strains = [rivals.read_strain(path) for path in sorted((make("zoo", SEED, strain=True) / "strain").iterdir())[:3]]
    strains = [strain[: 1200 * 4096] for strain in strains]
    stretches = [strain[at : at + 60 * 4096] for strain in strains for at in range(0, len(strain), 60 * 4096)]
    series = [Series(strain.t0.value, 4096, strain.value.astype(np.float32)) for strain in strains]
    with threadpool_limits(1):
        ours = seconds(lambda: [search(one, SignalConfig(), (one.start, one.end)) for one in series])
        theirs = seconds(lambda: rivals.q_search(stretches), 1)
    compare("Search of an hour, one core each", ours, "`whiten` and `q_gram`", theirs)


def scaling() -> None:
    for count in 2000, 20_000, 200_000:
        folder, start = make("zoo", SEED, count), time.perf_counter()
        memory = run_command(folder, out=f"run-{count}")
        elapsed, found = time.perf_counter() - start, score(folder, glitchclust.load(f"run-{count}"))
        print(
            f"| {count:,} | {elapsed:.1f} s | {memory:.2f} GiB | {found['misplaced']:.3f} | {found['clusters']} |",
            flush=True,
        )


def vectors() -> None:
    rng, folder = np.random.default_rng(SEED), make("zoo", SEED, 200_000)
    if not Path("run-200000").exists():
        run_command(folder, out="run-200000")
    run = glitchclust.load("run-200000")
    truth = answers(folder, run)["label"].to_numpy()
    rows = np.flatnonzero(run.glitches["log_evidence"] > 0)[:100_000]
    blob = rng.choice(12, 100_000, p=rng.dirichlet(np.full(12, 2)))
    shapes, centres = rng.normal(0, 0.4, (12, 10, 10)), rng.normal(0, 2.5, (12, 10))
    blobs = centres[blob] + np.einsum("nab,nb->na", shapes[blob], rng.standard_normal((len(blob), 10)))
    descriptors = run.features[list(NAMES)].to_numpy()[rows]
    for name, features, labels in ("Gaussian vectors", blobs, blob), ("`zoo` descriptors", descriptors, truth[rows]):
        results = []
        for method in glitchclust.FeatureClusterer().fit_predict, rivals.bayesian_mixture:
            method(features[:200])
            start = time.perf_counter()
            found = method(features)
            results += [time.perf_counter() - start, scores(labels, found)["ari"]]
        ours, our_ari, theirs, their_ari = results
        compare(f"100,000 {name}, ARI {our_ari:.3f}", ours, f"`BayesianGaussianMixture`, ARI {their_ari:.3f}", theirs)


def start_up() -> None:
    short = ["run", "--strain", SHORT_FILE, "--out", "short", "--overwrite"]
    jobs = {
        "`--help`": lambda: command("--help"),
        "A 32 s HDF5 file": lambda: command(*short),
        "The same, compiling": lambda: command(*short, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=".")),
    }
    for name, job in jobs.items():
        print(f"| {name} | {seconds(job, 1 if 'compiling' in name else 5):.2f} s |", flush=True)


def others() -> None:
    cells: dict[str, list[str]] = {}
    glitchclust.run(**inputs(make("zoo", SEED, 200)), out="warm")  # imports are not part of a call
    for count in 100, 2000:
        for name, (words, call) in _other_jobs(make("zoo", SEED, count, strain=True)).items():
            timings = seconds(lambda words=words: command(*words), 1), seconds(call, 1)
            cells.setdefault(name, []).append("{:.1f} s / {:.1f} s".format(*timings))
    for name, row in cells.items():
        print(f"| {name} | {' | '.join(row)} |")


def _other_jobs(folder: Path) -> dict[str, tuple[list[object], Callable[[], object]]]:
    """Each job as a command and as a call."""
    frames = Path(tempfile.mkdtemp(dir="."))
    for path in (folder / "strain").iterdir():
        strain = rivals.read_strain(path)
        strain.name = strain.channel = "L1:STRAIN"
        strain.write(frames / f"{path.stem}.gwf")
    run_command(folder, out="base")
    Path("templates.yaml").write_text("model: {likelihood: templates}")
    run, given, out = glitchclust.load("base"), inputs(folder), ["--out", "out", "--overwrite"]

    def pipeline(verb: str, *config: str, **options: Any) -> tuple[list[object], Callable[[], object]]:
        words = [verb, *config, *flags(options), *out]
        call = getattr(glitchclust, verb)
        return words, lambda: call(*config, **options, out="out", overwrite=True, cache=tempfile.mkdtemp(dir="."))

    def writing(verb: str, *words: object, **options: Any) -> tuple[list[object], Callable[[], object]]:
        line = [verb, "base", *words, "--out", verb, "--overwrite"]
        return line, lambda: getattr(glitchclust, verb)(run, **options, out=verb, overwrite=True)

    return {
        "`run`, HDF5": pipeline("run", **given),
        "`run`, GWF": pipeline("run", **given | {"strain": frames}),
        "`run`, with the search": pipeline("run", strain=given["strain"]),
        "`run`, `templates`": pipeline("run", "templates.yaml", **given),
        "`run --catalog`": pipeline("run", **given, catalog="base"),
        "`classify`": pipeline("classify", **given, catalog="base"),
        "`label`": (["label", "base", "F1=F1"], lambda: glitchclust.label(run, {"F1": "blip"})),
        "`recut`": (["recut", "base", "--families", 2, *out], lambda: glitchclust.recut(run, families=2)),
        "`forecast`": (["forecast", "base", "--glitches", 10_000], lambda: run.forecast(10_000)),
        "`plot`": (["plot", "base"], lambda: glitchclust.report.write_report(run, "base")),
        "`evaluate`": writing("evaluate", folder / "truth.csv", labels=folder / "truth.csv"),
        "`export`": writing("export"),
        "`subtract`, the largest family": writing("subtract", "--family", "F1", families=["F1"]),
    }


def floors() -> None:
    """One core's time for the stages of a 2,000-glitch run, beside the reading and the FFTs that they cannot avoid."""
    from glitchclust.inputs.strain.opening import open_strain
    from glitchclust.observe.pieces import trigger_pieces, with_neighbours
    from glitchclust.signal.strain import PADDING, windows_at
    from glitchclust.waveform.measure import measure

    folder, settings = make("zoo", SEED, strain=True), SignalConfig()
    times = pd.read_csv(folder / "triggers.csv")["gps_time"].to_numpy()
    pieces = list(trigger_pieces(open_strain([folder / "strain"]), with_neighbours(times), settings))
    spans = [(piece.triggers[0, 0] - PADDING, piece.triggers[-1, 0] + PADDING) for piece in pieces]

    def read() -> list[Series]:
        return [piece.source.read(*span) for piece, span in zip(pieces, spans, strict=True)]

    def whiten() -> list[Any]:
        return [windows_at(one, piece.triggers[:, 0], settings) for one, piece in zip(series, pieces, strict=True)]

    def bare_read() -> None:
        for path in (folder / "strain").iterdir():
            with h5py.File(path) as file:
                file["strain/Strain"][:]

    def ffts(count: float, length: int, kind: type = np.float32) -> float:
        block, transform = np.ones((16, length), kind), fft.rfft if kind is np.float32 else fft.fft
        return seconds(lambda: [transform(block).shape for _ in range(20)]) * count / 320

    series = read()
    windows, count = whiten(), len(times)
    rows = tiling(8192, 4096, windows[0].band).rows.tiles
    tile_ffts = sum(
        ffts(count * number, size, np.complex64) for size, number in zip(*np.unique_counts(rows), strict=True)
    )
    stages = {
        "Reading": (read, seconds(bare_read)),
        "Whitening": (whiten, ffts(np.ptp(times), 8192) + ffts(2 * count, 16384)),
        "Denoising and describing": (
            lambda: [measure(part, np.full((len(part.index), 2), 2.0)) for part in windows],
            ffts(count, 8192) + ffts(2 * count, 8192, np.complex64) + tile_ffts,
        ),
    }
    with threadpool_limits(1):
        for name, (job, floor) in stages.items():
            print(f"| {name} | {seconds(job):.2f} s | {floor:.2f} s |", flush=True)


PARTS = {part.__name__: part for part in (whole, snippets, triggers, scaling, vectors, start_up, others, floors)}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        run_command(make("zoo", SEED, 200))  # compiles
        for name in sys.argv[1:] or PARTS:
            print(f"\n{name}", flush=True)
            PARTS[name]()
