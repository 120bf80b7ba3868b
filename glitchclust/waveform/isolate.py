"""Which part of a window belongs to its trigger, and which to another transient."""

import numpy as np

from glitchclust.jit import kernel
from glitchclust.records import WINDOW_SECONDS

_BLOCKS = 128
_SILENT_BLOCKS = round(0.45 * _BLOCKS / WINDOW_SECONDS)  # a longer silence than 0.45 s ends a transient
_SILENCE = 0.1  # energy of a block, in units of the noise variance
_VALLEY = 0.1  # two triggers are two transients if the envelope between them falls this low
_WORTH_CUTTING = 10.0  # energy, in units of the noise variance


def own_spans(analytic: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """The range of samples (n, 2) that each trigger owns.

    `analytic` (n, samples) is the denoised signal, and `neighbours` (n, 2) the seconds to the triggers before and after.
    """
    count, samples = analytic.shape
    parts = analytic.view(np.float32).reshape(count, _BLOCKS, -1)
    energy = 2 * np.einsum("nbs,nbs->nb", parts, parts)
    middle, away = _BLOCKS // 2, np.minimum(neighbours, WINDOW_SECONDS) * _BLOCKS / WINDOW_SECONDS
    spans = np.empty((count, 2), np.int64)
    for row, blocks in enumerate(energy):
        at_trigger = blocks[middle - 3 : middle + 3].max()
        spans[row, 0] = middle - _reach(blocks[:middle][::-1].copy(), at_trigger, int(away[row, 0]))
        spans[row, 1] = middle + _reach(blocks[middle:], at_trigger, int(away[row, 1]))
    return spans * (samples // _BLOCKS)


@kernel
def _reach(energy: np.ndarray, at_trigger: float, neighbour: int) -> int:
    """How many of the blocks that lead away from the trigger are its own."""
    reach, silent = len(energy), 0
    for block in range(len(energy)):
        silent = silent + 1 if energy[block] < _SILENCE else 0
        if silent == _SILENT_BLOCKS:
            reach = block - silent // 4
            break
    if 3 < neighbour < len(energy) + 8:
        cut = 2 + energy[2:neighbour].argmin()
        if cut < reach and energy[cut] < max(_SILENCE, _VALLEY * min(at_trigger, energy[cut:].max())):
            reach = cut
    return reach if energy[reach:].sum() > _WORTH_CUTTING else len(energy)
