"""Runs whose families are set by peak frequency, so that tests of the exports do not depend on the clustering."""

from dataclasses import replace

import numpy as np
from injected_strain import RATE

import glitchclust
from glitchclust.runs.assembly import assemble

SECONDS = 96
LOW = [(10.3, 30, 60), (30.7, 400, 60), (48.001, 100, 60), (70.2, 15, 60)]  # time, SNR, frequency
HIGH = [(20.1, 25, 300), (60.6, 60, 300), (80.4, 40, 300)]
GLITCHES = sorted(LOW + HIGH)
MASKS = ([127] * 40 + [3] * 8, [31] * 48)


def two_family_run(**inputs):
    sampler = {"sweeps": 20, "max_sweeps": 20, "chains": 2}
    run = glitchclust.run(**{"signal": {"sample_rate": RATE}, "sampler": sampler, "workers": 1} | inputs)
    partition = run.clustering
    cluster = np.where(run.glitches["peak_frequency"] < 150, "low", "high").astype(object)
    partition = replace(partition, cluster=cluster, probability=np.full(len(cluster), 0.95))
    return assemble(run.observation, partition, run.space.embed(run.glitches))
