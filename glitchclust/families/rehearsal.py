"""The first run compiles. A second process compiles the sampler meanwhile, by sampling a few points."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from glitchclust.base.jit import awaits_caching
from glitchclust.config.sections import ModelConfig
from glitchclust.families.space import unit_prior
from glitchclust.grouping.valleys import along_axes
from glitchclust.mixture.estimate import minimise_vi
from glitchclust.mixture.likelihoods import KnownVariance
from glitchclust.mixture.points import Points
from glitchclust.mixture.split_merge import split_merge
from glitchclust.mixture.state import start, sweep
from glitchclust.mixture.tables import encode
from glitchclust.waveform.likelihood import fit


@contextmanager
def sampler_compiling(workers: int | None) -> Iterator[None]:
    """If that process fails, nothing is lost but time: the sampler compiles where it is first called."""
    if workers == 1 or not awaits_caching(split_merge):
        yield
        return
    line = [sys.executable, "-P", "-c", f"from {__name__} import rehearse; rehearse()"]
    same_package = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with subprocess.Popen(line, env=same_package, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield
            rehearse_the_rest()  # in the time that would go to waiting
        except BaseException:
            process.kill()
            raise


def rehearse() -> None:
    encoded, model = encode(_points(), KnownVariance(np.zeros(2), np.ones(2))), ModelConfig()
    sweep(start(encoded, model, np.random.default_rng(0)), encoded, model)


def rehearse_the_rest() -> None:
    points, spectra = _points(), np.ones((1, 9), np.complex64)
    unit_prior(np.zeros(2)).log_prior_predictive(points.coordinates, points.weights)
    along_axes(points, np.arange(len(points)))
    minimise_vi(np.zeros((2, 2), int))
    fit(spectra, spectra[0])


def _points() -> Points:
    return Points(np.random.default_rng(0).normal(size=(8, 2)), np.ones(8), np.zeros((8, 1)))
