"""Every command and its Python call, each timed once on a small and a large set of strain."""

import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from sets import inputs
from speed_inputs import auxiliary, examples, frames, glitches
from stopwatch import command, flags, heading, row, seconds

import glitchclust
from glitchclust.report import write_report

Jobs = dict[str, tuple[list[object] | None, Callable[[], object]]]  # the words of the command, and the call
_COUNTS = 100, 2000


def runs() -> None:
    _table(_runs)


def uses() -> None:
    _table(_uses)


def _table(jobs_for: Callable[[Path], Jobs]) -> None:
    cells: dict[str, list[str]] = {}
    for count in _COUNTS:
        folder = glitches(count, strain=True)
        shutil.rmtree("base", ignore_errors=True)
        command("run", *flags(inputs(folder)), "--out", "base")
        for name, (words, call) in jobs_for(folder).items():
            if count == _COUNTS[0]:
                call()  # imports and compiling are not part of a job
            typed = f"{seconds(lambda words=words: command(*words), 1):.1f} s" if words else "-"
            cells.setdefault(name, []).append(f"{typed} / {seconds(call, 1):.2f} s")
    heading("Command / Python call", *(f"{count:,} glitches" for count in _COUNTS))
    for name, times in cells.items():
        row(name, *times)


def _runs(folder: Path) -> Jobs:
    Path("templates.yaml").write_text("model: {likelihood: templates}")
    given = inputs(folder)

    def job(verb: str, *config: str, **options: Any) -> tuple[list[object], Callable[[], object]]:
        words, call = [verb, *config, *flags(options), "--out", "out", "--overwrite"], getattr(glitchclust, verb)
        return words, lambda: call(*config, **options, out="out", overwrite=True, cache=tempfile.mkdtemp(dir="."))

    return {
        "`run`, HDF5": job("run", **given),
        "`run`, GWF": job("run", **given | {"strain": frames(folder)}),
        "`run`, with the search": job("run", strain=given["strain"]),
        "`run`, `templates`": job("run", "templates.yaml", **given),
        "`run --catalog`": job("run", **given, catalog="base"),
        "`classify`": job("classify", **given, catalog="base"),
    }


def _uses(folder: Path) -> Jobs:
    run, truth, taught, aux = glitchclust.load("base"), folder / "truth.csv", examples(folder), auxiliary(folder)
    times = pd.read_csv(truth)["gps_time"]
    time, middle = float(run.assignments.query("cluster == 'F1'")["gps_time"].iloc[0]), int(times.median())
    glitchclust.run(**inputs(folder), end=middle, out="early", overwrite=True)
    glitchclust.run(**inputs(folder), start=middle, catalog="early", out="late", overwrite=True)
    for copy in "renamed", "taught":
        shutil.rmtree(copy, ignore_errors=True)
        shutil.copytree("base", copy)

    def writing(verb: str, *words: object, **options: Any) -> tuple[list[object], Callable[[], object]]:
        line = [verb, "base", *words, "--out", f"{verb}-out", "--overwrite"]
        return line, lambda: getattr(glitchclust, verb)(run, **options, out=f"{verb}-out", overwrite=True)

    return {
        "`label`": (["label", "renamed", "F1=blip"], lambda: glitchclust.label(run, {"F1": "blip"})),
        "`label --examples`": (
            ["label", "taught", "--examples", taught],
            lambda: glitchclust.label(run, examples=taught),
        ),
        "`recut`": (
            ["recut", "base", "--families", 2, "--out", "cut", "--overwrite"],
            lambda: glitchclust.recut(run, families=2),
        ),
        "`plot`": (["plot", "base"], lambda: write_report(run, "base")),
        "`show`": writing("show", "--time", time, time=time),
        "`similar`": (None, lambda: glitchclust.similar(run, time)),
        "`history`, two runs": (
            ["history", "early", "late", "--out", "history", "--overwrite"],
            lambda: glitchclust.history(["early", "late"], "history", overwrite=True),
        ),
        "`witness`, 30 channels": writing("witness", "--aux", aux, aux=aux),
        "`export`": writing("export"),
        "`subtract`, the largest family": writing("subtract", "--family", "F1", families=["F1"]),
        "`evaluate`": writing("evaluate", truth, labels=truth),
        "`forecast`": (["forecast", "base", "--glitches", 10_000], lambda: run.forecast(10_000)),
    }
