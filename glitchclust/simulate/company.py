"""What comes with a glitch: the other elements of its train, or side pulses."""

import numpy as np
from numpy.random import Generator

from glitchclust.simulate.family import Companion, Company
from glitchclust.simulate.shapes import TIME, between, pulse


def train(shortest: float, longest: float, most: int) -> Company:
    """Up to `most` elements in all, with a period in this range of seconds. They fade away from the loudest."""

    def draw(rng: Generator, shape: np.ndarray) -> list[Companion]:
        count, period, fading = rng.integers(1, most + 1), between(rng, shortest, longest), rng.uniform(0.75, 0.95)
        steps = np.arange(count) - rng.integers(count)
        return [
            Companion(
                period * (step + rng.normal(0, 0.02)),
                fading ** abs(step) * rng.uniform(0.7, 1),
                np.interp(TIME * between(rng, 0.94, 1.06), TIME, shape),
            )
            for step in steps[steps != 0]
        ]

    return draw


def echo(chance: float) -> Company:
    """Now and then, a fainter copy a few tenths of a second later."""
    return lambda rng, shape: (
        [Companion(between(rng, 0.1, 0.6), rng.uniform(0.3, 0.8), shape)] * (rng.random() < chance)
    )


def side_pulses(earliest: float, latest: float, mean_count: float) -> Company:
    """Much fainter pulses of any pitch, within this range of seconds from the glitch."""

    def draw(rng: Generator, _: np.ndarray) -> list[Companion]:
        return [
            Companion(delay, between(rng, 0.03, 0.25), pulse(between(rng, 30, 200), 2, phase=rng.uniform(0, np.pi)))
            for delay in rng.uniform(earliest, latest, rng.poisson(mean_count))
        ]

    return draw
