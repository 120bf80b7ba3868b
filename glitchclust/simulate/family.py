"""What a simulated set is made of."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from glitchclust.simulate.shapes import SAMPLES


@dataclass(frozen=True)
class Family:
    share: float  # relative to the others of its set
    shape: Callable[[Generator], np.ndarray]  # draws one member, whitened by the usual noise, at any scale


def false_trigger(rng: Generator) -> np.ndarray:
    return np.zeros(SAMPLES)
