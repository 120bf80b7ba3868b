"""What a simulated set is made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from glitchclust.simulate.loudness import draw_snr
from glitchclust.simulate.shapes import SAMPLES


class Companion(NamedTuple):
    """A further transient that comes with a glitch, and has no trigger."""

    delay: float  # seconds
    loudness: float  # its SNR, as a share of the glitch's
    shape: np.ndarray


Company = Callable[[Generator, np.ndarray], list[Companion]]  # draws them, given the glitch's shape


@dataclass(frozen=True)
class Family:
    share: float  # relative to the others of its set
    shape: Callable[[Generator], np.ndarray]  # draws one member, whitened by the usual noise, at any scale
    snr: Callable[[Generator], float] = draw_snr
    company: Company | None = None
    triggers: bool = True  # if not, its members are part of the noise, and are not counted


def false_trigger(rng: Generator) -> np.ndarray:
    return np.zeros(SAMPLES)
