"""Simulated glitches with known answers, for the demo, the tests and the benchmarks."""

from glitchclust.simulate.families import DEMO, DETECTOR, LOOKALIKES
from glitchclust.simulate.family import Family
from glitchclust.simulate.noise import SAMPLE_RATE, NoiseCurve
from glitchclust.simulate.observe import simulate_snippets, simulate_strain
from glitchclust.simulate.reserve import RESERVE, RESERVE_LOOKALIKES

SETS: dict[str, dict[str, Family]] = {
    "demo": DEMO,
    "detector": DETECTOR,
    "lookalikes": LOOKALIKES,
    "reserve": RESERVE,
    "reserve_lookalikes": RESERVE_LOOKALIKES,
}

__all__ = ["SAMPLE_RATE", "SETS", "Family", "NoiseCurve", "simulate_snippets", "simulate_strain"]
