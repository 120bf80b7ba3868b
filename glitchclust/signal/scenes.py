"""Stretches of whitened strain that outlast a window, made of overlapping windows, and the way back to strain."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from glitchclust.base import intervals
from glitchclust.base.records import WINDOW_SECONDS, Series
from glitchclust.signal.blocks import Noise
from glitchclust.signal.periodogram import flat_top
from glitchclust.signal.strain import windows_in

_STEP = WINDOW_SECONDS // 2
_MARGIN = 0.5  # seconds of data beyond a span
_LONGEST, _CONTEXT = 32, 4  # seconds of a scene's core, and those that it shares with the next on each side


@dataclass(frozen=True)
class Scene:
    centres: np.ndarray  # GPS times of its windows, a step apart
    core: tuple[float, float]  # for which it answers; endless on a side where no other scene follows

    @property
    def start(self) -> float:
        return float(self.centres[0]) - _STEP

    @property
    def end(self) -> float:
        return float(self.centres[-1]) + _STEP


def scene_around(time: float, start: float, end: float) -> Scene:
    """The scene from `start` to `end` that has a window centred on `time`."""
    steps = np.arange(np.floor((start - time) / _STEP + 1), np.ceil((end - time) / _STEP - 1) + 1)
    return Scene(time + _STEP * steps, (-np.inf, np.inf))


def plan_scenes(spans: np.ndarray, times: np.ndarray) -> Iterator[Scene]:
    """Scenes, in order, that cover the spans (n, 2) of glitches whose windows are centred on the sorted `times`."""
    for start, end in intervals.coalesce(spans + [-_MARGIN, _MARGIN]).tolist():
        time = times[np.searchsorted(times, start)]
        cuts = np.linspace(start, end, int((end - start) // _LONGEST) + 2)[1:-1].tolist()
        for low, high in zip([-np.inf, *cuts], [*cuts, np.inf], strict=True):
            yield Scene(scene_around(time, max(low - _CONTEXT, start), min(high + _CONTEXT, end)).centres, (low, high))


@dataclass(frozen=True)
class Whitened:
    series: Series  # zero where no window could be whitened
    band: tuple[float, float]
    centres: np.ndarray  # (windows,) GPS times of those that could
    firsts: np.ndarray  # (windows,) the sample at which each begins
    weights: np.ndarray  # (windows, samples) their shares in the series

    def cut(self, samples: np.ndarray) -> Iterator[tuple[float, np.ndarray]]:
        """Windows, with their centres, that add up to these samples. Empty ones are left out."""
        for centre, first, weights in zip(self.centres.tolist(), self.firsts, self.weights, strict=True):
            if (window := samples[first : first + len(weights)] * weights).any():
                yield centre, window


def whiten_scene(noise: Noise, scene: Scene) -> Whitened:
    """Neighbouring windows may have different filters, so they fade into each other."""
    windows, rate = windows_in(noise, scene.centres), noise.config.sample_rate
    length, firsts = WINDOW_SECONDS * rate, windows.index * _STEP * rate
    # The floor lets a window stand alone out to its edge.
    taper = np.pad(flat_top(length * 3 // 4, length // 4), length // 8) + np.float32(1e-6)
    total, samples = np.zeros((2, (len(scene.centres) + 1) * _STEP * rate))
    for first in firsts:
        total[first : first + length] += taper
    weights = np.array([taper / total[first : first + length] for first in firsts], np.float32)
    for first, window, weight in zip(firsts, windows.samples, weights, strict=True):
        samples[first : first + length] += weight * window
    return Whitened(Series(scene.start, rate, samples), windows.band, windows.centre, firsts, weights)


def gate(series: Series, segments: np.ndarray, ramps: np.ndarray | float) -> np.ndarray:
    """Weights of the samples: 0 outside the sorted segments (n, 2), and rising smoothly within, over `ramps` s."""
    weights, rate = np.zeros(len(series.samples)), series.sample_rate
    touching = (segments[:, 1] > series.start) & (segments[:, 0] < series.end)
    for edges, (rise, fall) in zip(segments[touching], np.broadcast_to(ramps, segments.shape)[touching], strict=True):
        start, end = edges - series.start
        first, stop = np.clip([start * rate, end * rate + 1], 0, len(weights)).astype(int)
        time = np.arange(first, stop) / rate
        weights[first:stop] += _step((time - start) / rise) * _step((end - time) / fall)
    return weights


def core_weights(series: Series, scene: Scene) -> np.ndarray:
    """Those of neighbouring scenes add up to 1."""
    return gate(series, np.array([scene.core]) + [-_STEP / 2, _STEP / 2], _STEP)


def _step(progress: np.ndarray) -> np.ndarray:
    """From 0 to 1, so smoothly that strain's loud low frequencies hardly leak into the rest."""
    weights = (progress > 0.5).astype(float)
    rising = np.abs(progress - 0.5) < 0.499
    weights[rising] = progress[rising] - np.sin(2 * np.pi * progress[rising]) / (2 * np.pi)
    return weights
