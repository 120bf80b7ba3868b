"""The first run compiles. A second process compiles the sampler meanwhile, by sampling a few points."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from glitchclust.base.jit import awaits_caching
from glitchclust.config.sections import ModelConfig
from glitchclust.mixture.estimate import minimise_vi
from glitchclust.mixture.likelihoods import KnownVariance
from glitchclust.mixture.points import Points
from glitchclust.mixture.split_merge import split_merge
from glitchclust.mixture.state import start, sweep
from glitchclust.mixture.tables import encode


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
            minimise_vi(np.zeros((2, 2), int))  # compiles here, in the time that would go to waiting
        except BaseException:
            process.kill()
            raise


def rehearse() -> None:
    rng, model = np.random.default_rng(0), ModelConfig()
    points = Points(rng.normal(size=(8, 2)), np.ones(8), np.zeros((8, 1)))
    encoded = encode(points, KnownVariance(np.zeros(2), np.ones(2)))
    sweep(start(encoded, model, rng), encoded, model)
