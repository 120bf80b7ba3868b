"""On a first run, a spare core compiles the sampler while the glitches are measured."""

from contextlib import AbstractContextManager, nullcontext

import numpy as np

from glitchclust.base.jit import is_compiled
from glitchclust.base.parallel import in_background
from glitchclust.config.sections import ModelConfig
from glitchclust.mixture.estimate import minimise_vi
from glitchclust.mixture.likelihoods import NormalInverseWishart
from glitchclust.mixture.points import Points
from glitchclust.mixture.split_merge import split_merge
from glitchclust.mixture.state import start, sweep
from glitchclust.mixture.tables import encode


def jit_warmup(workers: int | None) -> AbstractContextManager[None]:
    return nullcontext() if workers == 1 or is_compiled(split_merge) else in_background(_cluster_a_few_points)


def _cluster_a_few_points() -> None:
    rng = np.random.default_rng(0)
    points = Points(rng.standard_normal((4, 2)), np.ones(4), np.zeros((4, 1)))
    encoded = encode(points, NormalInverseWishart(np.zeros(2), 1.0, 3.0, np.eye(2)), np.zeros((4, 2), np.int64))
    sweep(start(encoded, ModelConfig(), rng), encoded, ModelConfig())
    minimise_vi(np.zeros((2, 4), np.int64))
