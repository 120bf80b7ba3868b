"""The element of a waveform: the one hill of its envelope at the trigger, without the repeats and side pulses (W8)."""

import math
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from glitchclust.base.jit import kernel
from glitchclust.base.records import WINDOW_SECONDS

_BLOCKS, _RUN = 512, 32
_SMOOTHING = 0.02  # seconds; pulses closer than about three times this are one element
_NEAR = 0.15  # seconds from the middle at which a hill counts half
_DIP = 0.3  # a dip to this share of the next hill's energy begins to close the gate
_TIME = (np.arange(_BLOCKS) / _BLOCKS - 0.5) * WINDOW_SECONDS


def smoothed_energy(analytic: np.ndarray) -> np.ndarray:
    """The envelopes (n, blocks) of analytic signals (n, samples)."""
    blocks, taps = analytic.reshape(len(analytic), _BLOCKS, -1), _shifted_taps()
    energy = np.pad(np.vecdot(blocks, blocks).real.astype(float), ((0, 0), ((len(taps) - _RUN) // 2,) * 2))
    runs = sliding_window_view(energy, len(taps), axis=1)[:, ::_RUN].reshape(-1, len(taps))
    return (runs @ taps).reshape(-1, _BLOCKS) + 1e-30


@cache
def _shifted_taps() -> np.ndarray:
    """The smoothing of a run of blocks as a matrix, since one product is far quicker than a convolution."""
    taps = np.exp(-0.5 * (_TIME[np.abs(_TIME) < 4 * _SMOOTHING] / _SMOOTHING) ** 2)
    return np.column_stack([np.pad(taps, (shift, _RUN - 1 - shift)) for shift in range(_RUN)])


def filled_seconds(envelopes: np.ndarray) -> np.ndarray:
    """How long (n,) the whole waveforms are present, the pauses between their hills not counted."""
    return envelopes.sum(axis=1) ** 2 / np.vecdot(envelopes, envelopes) * WINDOW_SECONDS / _BLOCKS


def elements(analytic: np.ndarray, envelopes: np.ndarray) -> np.ndarray:
    """Analytic signals (n, samples), each through its gate. A gate closes by degrees, so it digs no false valley."""
    gated = analytic.copy()
    _gate(gated.view(gated.real.dtype), envelopes, (envelopes / (1 + (_TIME / _NEAR) ** 2)).argmax(axis=1))
    return gated


@kernel
def _gate(analytic: np.ndarray, envelopes: np.ndarray, peaks: np.ndarray) -> None:
    """The analytic signals come as pairs of floats."""
    size = analytic.shape[1] // 2 // _BLOCKS
    for item in range(len(analytic)):
        for way in (-1, 1):
            lowest, gate, block = math.inf, 1.0, peaks[item]
            while 0 <= block < _BLOCKS:
                lowest = min(lowest, envelopes[item, block])
                before, gate = gate, min(gate, lowest / (_DIP * envelopes[item, block]))
                for step in range(size if gate < 1 else 0):
                    sample = block * size + (step if way > 0 else size - 1 - step)
                    share = np.float32(before + (gate - before) * step / size)
                    analytic[item, 2 * sample] *= share
                    analytic[item, 2 * sample + 1] *= share
                block += way
