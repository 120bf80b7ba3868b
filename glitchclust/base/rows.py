"""Choosing rows."""

import numpy as np


def thin(rows: np.ndarray, most: int) -> np.ndarray:
    """At most so many of the rows, evenly spread."""
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).astype(int)]


def rows_by_label(labels: np.ndarray) -> dict[int, np.ndarray]:
    """The rows of each label that occurs, in order of label."""
    order = np.argsort(labels, kind="stable")
    names, starts = np.unique(labels[order], return_index=True)
    return dict(zip(names.tolist(), np.split(order, starts[1:]), strict=False))
