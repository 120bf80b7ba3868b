"""Simulated glitches with known answers, for the demo, the tests and the benchmarks."""

from glitchclust.simulate.families import DEMO, DETECTOR, LOOKALIKES
from glitchclust.simulate.family import Family
from glitchclust.simulate.hard_sets import MAINS, SHALLOW, TRAINS
from glitchclust.simulate.noise import SAMPLE_RATE, NoiseCurve
from glitchclust.simulate.observe import simulate_snippets, simulate_strain
from glitchclust.simulate.oddities import ODD_PAIRS, ODDITIES
from glitchclust.simulate.standard import STANDARD

SETS: dict[str, dict[str, Family]] = {
    "demo": DEMO,
    "detector": DETECTOR,
    "lookalikes": LOOKALIKES,
    "oddities": ODDITIES,
    "odd_pairs": ODD_PAIRS,
    "trains": TRAINS,
    "mains": MAINS,
    "shallow": SHALLOW,
}

__all__ = ["SAMPLE_RATE", "SETS", "STANDARD", "Family", "NoiseCurve", "simulate_snippets", "simulate_strain"]
