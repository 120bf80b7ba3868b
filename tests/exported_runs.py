"""Runs whose families are set by peak frequency, so that tests of the exports do not depend on the clustering."""

from dataclasses import replace

import numpy as np
from injected_strain import RATE

from glitchclust.config.parsing import make_config
from glitchclust.families.catalog import empty_catalog
from glitchclust.families.clustering import cluster_glitches
from glitchclust.families.naming import Resemblance, standard_classes
from glitchclust.observe.observation import observe
from glitchclust.runs.assembly import assemble
from glitchclust.signal.spectra import concatenate_spectra

SECONDS = 96
LOW = [(10.3, 30, 60), (30.7, 400, 60), (48.001, 100, 60), (70.2, 15, 60)]  # time, SNR, frequency
HIGH = [(20.1, 25, 300), (60.6, 60, 300), (80.4, 40, 300)]
GLITCHES = sorted(LOW + HIGH)
MASKS = ([127] * 40 + [3] * 8, [31] * 48)


def two_family_run(**inputs):
    """No glitch is given a standard class: those would be simulated anew for each noise curve, which takes seconds."""
    sampler = {"sweeps": 20, "max_sweeps": 20, "chains": 2}
    config = make_config(**{"signal": {"sample_rate": RATE}, "sampler": sampler, "workers": 1} | inputs)
    observed = observe(config)
    catalog = empty_catalog(config.signal.sample_rate)
    classes = standard_classes(concatenate_spectra([]), config)
    clustering, points = cluster_glitches(observed.glitches, observed.episode, catalog, classes, None, config)
    cluster = np.where(observed.glitches["peak_frequency"] < 150, "low", "high").astype(object)
    sure = np.full(len(cluster), 0.95)
    nameless = Resemblance(np.full(len(cluster), "", object), sure)
    return assemble(observed, replace(clustering, cluster=cluster, probability=sure, resemblance=nameless), points)
