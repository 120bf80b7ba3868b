"""Runs of every kind for the report's tests, all made from one small real one."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from edited_runs import changed

import glitchclust
from glitchclust.families.naming import Resemblance
from glitchclust.families.standing import Doubt
from glitchclust.runs.assembly import assemble
from glitchclust.simulate import SETS, simulate_snippets

QUICK = {"sampler": {"sweeps": 40, "max_sweeps": 40, "chains": 2}, "workers": 1, "snippet_rate": 4096}
AWKWARD_NAMES = ['<b>&"x', "$x^$", "_x", "../a", "</script>", "..?a"]
START = 1238166018  # 2019-04-01 15:00:00 UTC


@cache
def snippets():
    return simulate_snippets(SETS["demo"], 90, seed=1)


@cache
def untimed_run():
    return glitchclust.run(snippets=snippets()[0], **QUICK)


def with_clusters(run, names):
    """The glitches in these clusters, and like no standard class."""
    unlike = Resemblance(np.full(len(names), "", object), np.ones(len(names)))
    clustering = replace(run.clustering, cluster=np.array(names, object), resemblance=unlike)
    return assemble(run.observation, clustering, run.space.embed(run.glitches))


def with_times(run, times, live=()):
    values = run.glitches.values.copy()
    for name in ("gps_time", "window_time", "train_start", "train_end"):
        replace(run.glitches, values=values)[name][:] += times - run.glitches["gps_time"]
    return changed(
        run,
        glitches=replace(run.glitches, values=values),
        assignments=run.assignments.assign(gps_time=times, episode=np.arange(len(times))),
        has_times=True,
        live=np.reshape(live, (-1, 2)).astype(float),
    )


@cache
def awkward_run():
    """A glitch every 40 s for an hour, in six families that take turns; the first is not in the catalogue."""
    run = with_clusters(untimed_run(), AWKWARD_NAMES * 15)
    known = {name: run.prototypes[name] for name in AWKWARD_NAMES[1:]} | {"absent": run.prototypes["_x"]}
    run = with_clusters(changed(run, inherited=replace(run.inherited, prototypes=known)), run.cluster)
    skipped = pd.DataFrame({"gps_time": [START + 1.0], "reason": ["<i>a gap</i>"]})
    return changed(with_times(run, START + 20.25 + 40 * np.arange(90), [START, START + 3600]), skipped=skipped)


def repeated(run, count):
    """So many glitches, copied from the run's, at random over a month."""
    rng = np.random.default_rng(0)
    rows = rng.integers(len(run.cluster), size=count)
    sizes = run.clusters["name"].map(pd.Series(run.cluster[rows]).value_counts()).fillna(0).astype(int)
    larger = changed(
        run,
        glitches=run.glitches.take(rows),
        is_stray=np.zeros(count, bool),
        clusters=run.clusters.assign(size=sizes),
        **{name: getattr(run, name)[rows] for name in ("cluster", "delay", "typicality")},
        **{name: getattr(run, name).iloc[rows].reset_index(drop=True) for name in ("assignments", "features")},
    )
    return with_times(larger, START + np.sort(rng.uniform(0, 2.6e6, count)), [START, START + 2.6e6])


def without_scans(run):
    """As a run of format 1 opens."""
    return changed(run, glitches=replace(run.glitches, scans=0 * run.glitches.scans))


def with_columns(run, assignments=None, **clusters):
    """With further columns. Those of `clusters` are dicts by name, and are blank or false for the other families."""
    names = run.clusters["name"]
    columns = {
        column: [values.get(name, type(next(iter(values.values())))()) for name in names]
        for column, values in clusters.items()
    }
    return replace(
        run, clusters=run.clusters.assign(**columns), assignments=run.assignments.assign(**assignments or {})
    )


def with_news(run, *items):
    """With exactly this news, each given as its family, kind and sentence."""
    run = replace(run)
    vars(run)["news"] = pd.DataFrame(items, columns=["family", "kind", "sentence"]).reindex(columns=run.news.columns)
    return run


def with_doubt(run, **doubts):
    """With these families in doubt, and no others."""
    every = {name: doubts.get(name, Doubt()) for name in run.prototypes}
    fields = ("may_be_several", "may_belong_with", "standing")
    return with_columns(run, **{field: {name: getattr(one, field) for name, one in every.items()} for field in fields})


def with_classes():
    """F1 is blips, F2 a mix, and F3 one repeating waveform that is like nothing known."""
    run = with_clusters(awkward_run(), ["F1"] * 50 + ["F2"] * 30 + ["F3"] * 10)
    run = with_clusters(changed(run, inherited=untimed_run().inherited), run.cluster)
    looks_like = ["Blip"] * 50 + ["Tomte"] * 18 + ["Koi_Fish"] * 12 + [""] * 10
    return with_columns(
        run,
        {"looks_like": pd.array(looks_like, str), "looks_like_probability": [0.87] * 80 + [np.nan] * 10},
        looks_like={"F1": "Blip", "F2": "Tomte"},
        kind={"F1": "varied", "F2": "varied", "F3": "repeating"},
    )


def many_families():
    """Thirty, of which only the smallest has a name, in trains of two."""
    run = repeated(untimed_run(), 240)
    run = changed(run, probability=np.ones(240), component=np.zeros(240, int), triggers=pd.DataFrame())
    run = with_clusters(run, [f"F{1 + row // 8}" for row in range(238)] + ["a rather long name, " * 3 + "_"] * 2)
    return changed(run, assignments=run.assignments.assign(episode=np.arange(240) // 2))
