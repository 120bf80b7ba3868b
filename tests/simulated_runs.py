"""Small runs on simulated snippets, in memory."""

from functools import cache

import numpy as np

import glitchclust
from glitchclust.scoring import scores
from glitchclust.simulate import SETS, simulate_snippets

QUICK = {"snippet_rate": 4096, "sampler": {"sweeps": 60, "max_sweeps": 60, "chains": 2}}


@cache
def simulated(name, count, seed=0, only=None):
    families = {label: family for label, family in SETS[name].items() if only is None or label in only}
    samples, truth = simulate_snippets(families, count, seed)
    return samples, truth.label.to_numpy(str)


def cluster(samples, **options):
    return glitchclust.run(snippets=samples, **(QUICK | options))


@cache
def demo_run():
    return cluster(simulated("demo", 300)[0])


def by_snippet(run, column="cluster"):
    return run.assignments.sort_values("snippet")[column].to_numpy()


def misplaced(run, truth):
    return scores(truth, by_snippet(run))["misplaced"]


def name_of(run, truth, label):
    names, counts = np.unique(by_snippet(run)[truth == label], return_counts=True)
    return names[counts.argmax()]
