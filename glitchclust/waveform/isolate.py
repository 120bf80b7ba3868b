"""Which part of a window belongs to its trigger, and which to another transient."""

import cmath

import numpy as np

from glitchclust.base.jit import kernel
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
    spans = np.empty((count, 2), np.int64)
    for row, (energy, turn) in enumerate(zip(energies, turns, strict=True)):
        near = slice(middle - _NEAR, middle + _NEAR)
        own = float(energy[near].max()), cmath.phase(turn[near].sum())
        spans[row, 0] = middle - _reach(energy[:middle][::-1].copy(), turn[:middle][::-1].copy(), *own, away[row, 0])
        spans[row, 1] = middle + _reach(energy[middle:], turn[middle:], *own, away[row, 1])
    return spans * (samples // _BLOCKS)


@kernel
def _reach(energy: np.ndarray, turn: np.ndarray, own_energy: float, own_pitch: float, neighbour: int) -> int:
    """How many of the blocks that lead away from the trigger are its own."""
    reach, pause, silence = len(energy), 0, max(_SILENCE, _RINGING * own_energy)
    present = own_energy > 10 * _SILENCE  # if not, the trigger is only a little off from a glitch
    for block in range(len(energy)):
        if energy[block] < silence:
            pause += 1
            continue
        if pause >= _SHORT_PAUSE and energy[block:].max() > 10 * silence:
            pitch = cmath.phase(turn[block:].sum())
            unlike = max(pitch, own_pitch) > _OTHER_PITCH * min(pitch, own_pitch)
            if pause >= _LONG_PAUSE or (present and (unlike or energy[block:].max() > _LOUDER * own_energy)):
                reach = block - pause // 4
                break
        pause = 0
    if present and _NEAR < neighbour < len(energy) + _SHORT_PAUSE:
        cut = 2 + int(energy[2:neighbour].argmin())
        if cut < reach and energy[cut] < max(_SILENCE, _VALLEY * min(own_energy, energy[cut:].max())):
            reach = cut
    return reach if energy[reach:].sum() > _WORTH_CUTTING else len(energy)
