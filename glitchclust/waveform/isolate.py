"""Which part of a window belongs to its trigger, and which to another transient."""

import numpy as np

from glitchclust.base.records import WINDOW_SECONDS

_BLOCKS = 128
_BLOCKS_PER_SECOND = _BLOCKS // WINDOW_SECONDS
_NEAR = 3  # blocks on each side of the trigger in which its glitch may peak
_LONG_PAUSE = round(0.45 * _BLOCKS_PER_SECOND)  # ends any transient
_SHORT_PAUSE = round(0.15 * _BLOCKS_PER_SECOND)  # ends it if what follows is no repeat: louder, or of another pitch
_OTHER_PITCH = 1.6
_LOUDER = 4.0  # in energy
_SILENCE = 0.1  # energy of a block, in units of the noise variance
_RINGING = 5e-3  # of the energy at the trigger: a loud glitch's tail counts as silence too
_VALLEY = 0.1  # two triggers are two transients if the envelope between them falls this low
_WORTH_CUTTING = 10.0  # energy, in units of the noise variance


def own_spans(analytic: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """The range of samples (n, 2) that each trigger owns.

    `analytic` (n, samples) is the denoised signal. `neighbours` (n, 2) are the seconds to the triggers on each side.
    """
    count, samples = analytic.shape
    blocks = analytic.reshape(count, _BLOCKS, -1)
    # The size of this product is a block's energy, and its angle the block's frequency.
    turns = 2 * np.vecdot(blocks[:, :, :-1], blocks[:, :, 1:])
    energies = 2 * np.vecdot(blocks, blocks).real
    middle, away = _BLOCKS // 2, (np.minimum(neighbours, WINDOW_SECONDS) * _BLOCKS_PER_SECOND).astype(int)
    near = slice(middle - _NEAR, middle + _NEAR)
    own = np.column_stack([energies[:, near].max(axis=1), np.angle(turns[:, near].sum(axis=1))]).astype(float)
    before = _reaches(energies[:, :middle][:, ::-1], turns[:, :middle][:, ::-1], own, away[:, 0])
    after = _reaches(energies[:, middle:], turns[:, middle:], own, away[:, 1])
    return np.column_stack([middle - before, middle + after]) * (samples // _BLOCKS)


def _reaches(energy: np.ndarray, turn: np.ndarray, own: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """How many of the blocks (n, blocks) that lead away from each trigger are its own, given its energy and pitch."""
    blocks, (own_energy, own_pitch) = np.arange(energy.shape[1]), own.T[:, :, None]
    silence = np.maximum(_SILENCE, _RINGING * own_energy)
    present = own_energy > 10 * _SILENCE  # if not, the trigger is only a little off from a glitch
    loudest, pitch = _onwards(np.maximum, energy), np.angle(_onwards(np.add, turn))
    sounding = energy >= silence
    last_sound = np.maximum.accumulate(np.where(sounding, blocks, -1), axis=1)
    pause = blocks - 1 - np.column_stack([np.full(len(energy), -1), last_sound[:, :-1]])
    unlike = np.maximum(pitch, own_pitch) > _OTHER_PITCH * np.minimum(pitch, own_pitch)
    other = (pause >= _LONG_PAUSE) | (present & (unlike | (loudest > _LOUDER * own_energy)))
    begins = sounding & (pause >= _SHORT_PAUSE) & (loudest > 10 * silence) & other
    reach = np.where(begins, blocks - pause // 4, len(blocks)).min(axis=1)

    rows, cut = (
        np.arange(len(energy)),
        np.where((blocks >= 2) & (blocks < neighbours[:, None]), energy, np.inf).argmin(1),
    )
    deep = energy[rows, cut] < np.maximum(_SILENCE, _VALLEY * np.minimum(own_energy[:, 0], loudest[rows, cut]))
    beside = present[:, 0] & (neighbours > _NEAR) & (neighbours < len(blocks) + _SHORT_PAUSE)
    reach = np.where(beside & deep, np.minimum(cut, reach), reach)
    return np.where((energy * (blocks >= reach[:, None])).sum(axis=1) > _WORTH_CUTTING, reach, len(blocks))


def _onwards(operation: np.ufunc, values: np.ndarray) -> np.ndarray:
    """The operation over each value of a row and all that follow it."""
    return operation.accumulate(values[:, ::-1], axis=1)[:, ::-1]
