"""Simulated members of the standard classes, as a detector with a given noise spectrum would measure them."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.parallel import parallel_map
from glitchclust.base.records import CONVINCING, Windows
from glitchclust.base.user_cache import user_cache
from glitchclust.observe.cache import Cache
from glitchclust.signal.spectra import FREQUENCIES, NoiseSpectra
from glitchclust.simulate.noise import SAMPLE_RATE, USUAL_NOISE, NoiseCurve
from glitchclust.simulate.observe import simulate_snippets
from glitchclust.simulate.standard import STANDARD
from glitchclust.waveform.measure import measure

_MEMBERS = 48  # of each class
_KNOTS = np.array([13.0, 20, 35, 70, 200, 900])  # Hz at which a spectrum is compared with the usual one
_REFERENCE_KNOT = 4
_STEP = np.log(1.5)  # to which that is rounded, so that one detector's runs share their members
_MOST_STEPS = 12


@dataclass(frozen=True)
class Members:
    descriptors: np.ndarray  # (m, descriptors)
    label: np.ndarray  # (m,) the place of its class in STANDARD


@dataclass(frozen=True)
class _BentCurve(NoiseCurve):
    steps: tuple[int, ...] = ()  # above the usual curve, at each knot

    def asd(self, frequency: np.ndarray) -> np.ndarray:
        bend = np.interp(np.log(np.maximum(frequency, 1)), np.log(_KNOTS), self.steps)
        return super().asd(frequency) * np.exp(_STEP * bend)


def standard_members(spectra: NoiseSpectra, band: tuple[float, float], workers: int | None) -> Members:
    """Through the median of the spectra, or the usual curve if there are none, within a band in Hz."""
    steps = np.zeros(len(_KNOTS))
    top = min(band[1], SAMPLE_RATE / 2)
    if len(spectra):
        excess = np.log(np.median(spectra.asd, axis=0) / USUAL_NOISE.asd(FREQUENCIES))
        known = np.isfinite(excess)
        if known.any():
            top = min(top, 2 ** np.ceil(np.log2(FREQUENCIES[known][-1] / 1.05)))
            smooth = np.convolve(np.pad(excess[known], 4, mode="edge"), np.full(9, 1 / 9), "valid")
            steps = np.interp(_KNOTS, FREQUENCIES[known], smooth) / _STEP
    steps = np.rint(steps - steps[_REFERENCE_KNOT]).clip(-_MOST_STEPS, _MOST_STEPS)
    return _members(_BentCurve(steps=tuple(steps.astype(int).tolist())), (band[0], float(top)), workers)


@lru_cache(8)
def _members(curve: _BentCurve, band: tuple[float, float], workers: int | None) -> Members:
    folder = user_cache()
    cache = Cache(folder and folder / "classes")
    members = cache.load((curve, band), Members)
    if members is None:
        parts = parallel_map(partial(_measured, curve, band), list(enumerate(STANDARD)), workers)
        members = Members(np.concatenate(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts]))
        with suppress(GlitchclustError):  # it only saves time
            cache.store((curve, band), members)
    return members


def _measured(curve: NoiseCurve, band: tuple[float, float], entry: tuple[int, str]) -> np.ndarray:
    """The descriptors of one class's members that would be seen at all."""
    seed, name = entry
    samples = simulate_snippets({name: STANDARD[name]}, _MEMBERS, seed, curve)[0]
    glitches = measure(
        Windows(np.arange(_MEMBERS), np.zeros(_MEMBERS), samples, band, {}), np.full((_MEMBERS, 2), np.inf)
    )
    return glitches.descriptors[glitches["log_evidence"] > CONVINCING]
