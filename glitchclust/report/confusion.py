"""How a run's clusters compare with other labels."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from glitchclust.report.fonts import drawable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST = 40  # rows or columns; the largest are kept
_SLANTED: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}


def plot_confusion(table: pd.DataFrame, ax: "Axes | None" = None) -> "Axes":
    """Draw counts (labels, clusters), each cell shaded by its share of the label."""
    from glitchclust.report.drawing import new_axes, write_literally

    counts = table.to_numpy()
    rows, columns = (np.sort(np.argsort(-counts.sum(axis), kind="stable")[:_MOST]) for axis in (1, 0))
    shown = counts[np.ix_(rows, columns)]
    share = shown / np.maximum(counts[rows].sum(axis=1, keepdims=True), 1)
    ax = ax or new_axes(3 + 0.5 * len(columns), 2 + 0.4 * len(rows))
    ax.pcolormesh(share, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(shown):
        colour = "white" if share[row, column] > 0.6 else "black"
        ax.text(column + 0.5, row + 0.5, f"{shown[row, column]}", ha="center", va="center", color=colour, size=8)
    for axis, names, style in ((ax.xaxis, table.columns[columns], _SLANTED), (ax.yaxis, table.index[rows], {})):
        axis.set_ticks(np.arange(len(names)) + 0.5, [drawable(str(name))[0] for name in names], **style)
        for label, name in zip(axis.get_majorticklabels(), names, strict=True):
            write_literally(label, str(name))
    ax.set_xlabel(_heading("Cluster", table.shape[1]))
    ax.set_ylabel(_heading("Label", table.shape[0]))
    ax.yaxis.set_inverted(True)
    return ax


def _heading(kind: str, count: int) -> str:
    return kind if count <= _MOST else f"{kind} (the {_MOST} largest of {count:,})"
