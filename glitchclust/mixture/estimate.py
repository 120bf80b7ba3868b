"""One partition from many draws, and the agreement of two partitions."""

import numpy as np

from glitchclust.base.jit import kernel

_TOLERANCE = 1e-9  # a smaller gain is rounding, and chasing it could cycle


def contingency(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Counts (labels of first, labels of second) of two labellings (n,), with the labels in sorted order."""
    rows, columns = _compact(first), _compact(second)
    height, width = rows.max(initial=-1) + 1, columns.max(initial=-1) + 1
    return np.bincount(rows * width + columns, minlength=height * width).reshape(height, width)


def adjusted_rand_index(first: np.ndarray, second: np.ndarray) -> float:
    """1 for labellings (n,) that make the same partition, and 0 on average for unrelated ones."""
    table = contingency(first, second)
    both, rows, columns = (float((c * (c - 1)).sum()) for c in (table, table.sum(axis=1), table.sum(axis=0)))
    if both == rows == columns:
        return 1.0
    chance = rows * columns / (len(first) * (len(first) - 1))
    return (both - chance) / ((rows + columns) / 2 - chance)


def x_log_x_table(most: int) -> np.ndarray:
    """x log x for each count from 0 to `most`, from which kernels look up entropies."""
    counts = np.arange(most + 1)
    return counts * np.log(np.maximum(counts, 1))


def minimise_vi(draws: np.ndarray) -> np.ndarray:
    """Labels (n,) with a locally least mean variation of information (M11) to the draws (S, n).

    The search starts at the best draw, then moves points and merges clusters while that helps. A cluster that the
    draws mostly give one negative label keeps it; the others are numbered from 0, largest first.
    """
    n = draws.shape[1]
    if n == 0:
        return np.zeros(0, np.int64)
    partitions = np.array([_compact(draw) for draw in draws])
    widths = partitions.max(axis=1) + 1
    cells = np.ascontiguousarray(partitions.T + np.cumsum(widths) - widths)  # (n, S): one number for each cluster drawn
    x_log_x = x_log_x_table(n + 1)
    labels = min(partitions, key=lambda p: _loss(p, np.argsort(p), cells, widths.sum(), x_log_x))
    while True:
        labels = _compact(labels)
        table = np.zeros((widths.sum(), labels.max() + 2), np.int32)  # the last cluster is empty, for points to open
        sizes = np.bincount(labels, minlength=table.shape[1]).astype(np.int32)
        if _move_points(labels, sizes, cells, table, x_log_x):
            continue
        gains = 2 / len(draws) * _pooling(table, x_log_x) - _pooling(sizes[None], x_log_x)
        if gains.max() <= _TOLERANCE:
            return _name(labels, draws)
        kept, merged = np.unravel_index(gains.argmax(), gains.shape)
        labels[labels == merged] = kept


def _compact(labels: np.ndarray) -> np.ndarray:
    return np.unique(labels, return_inverse=True)[1]


def _name(labels: np.ndarray, draws: np.ndarray) -> np.ndarray:
    atoms = np.minimum(draws, 0).ravel()
    names = np.unique(atoms)[contingency(np.tile(labels, len(draws)), atoms).argmax(axis=1)].astype(np.int64)
    by_size = np.argsort(-np.bincount(labels), kind="stable")
    unnamed = by_size[names[by_size] == 0]
    names[unnamed] = np.arange(len(unnamed))
    return names[labels]


@kernel
def _loss(labels: np.ndarray, order: np.ndarray, cells: np.ndarray, width: int, x_log_x: np.ndarray) -> float:
    """The part of (M11), times n, that depends on the labels; `order` sorts them."""
    counts, owners = np.zeros(width, np.int64), np.zeros(width, np.int64)
    sizes = np.zeros(len(labels), np.int64)
    loss = 0.0
    for i in order:
        k = labels[i]
        shared = 0.0
        for cell in cells[i]:
            count = counts[cell] if owners[cell] == k else 0
            shared += x_log_x[count + 1] - x_log_x[count]
            counts[cell], owners[cell] = count + 1, k
        loss += x_log_x[sizes[k] + 1] - x_log_x[sizes[k]] - 2 * shared / cells.shape[1]
        sizes[k] += 1
    return loss


@kernel
def _move_points(
    labels: np.ndarray, sizes: np.ndarray, cells: np.ndarray, table: np.ndarray, x_log_x: np.ndarray
) -> int:
    """Fill the contingency table, give each point its best cluster in turn, and count those that moved."""
    for i in range(len(labels)):
        for cell in cells[i]:
            table[cell, labels[i]] += 1
    costs, moved = np.empty(len(sizes)), 0
    for i in range(len(labels)):
        best = labels[i]
        sizes[best] -= 1
        for k in range(len(sizes)):
            costs[k] = x_log_x[sizes[k] + 1] - x_log_x[sizes[k]]
        for cell in cells[i]:
            table[cell, best] -= 1
            for k in range(len(sizes)):
                if table[cell, k]:
                    costs[k] -= 2 / cells.shape[1] * (x_log_x[table[cell, k] + 1] - x_log_x[table[cell, k]])
        for k in range(len(sizes)):
            if costs[k] < costs[best] - _TOLERANCE:
                best = k
        moved += best != labels[i]
        labels[i] = best
        sizes[best] += 1
        for cell in cells[i]:
            table[cell, best] += 1
    return moved


@kernel
def _pooling(table: np.ndarray, x_log_x: np.ndarray) -> np.ndarray:
    """The rise (K, K), below the diagonal, in the sum of x log x over a table when two of its K columns are added."""
    rise = np.zeros((table.shape[1], table.shape[1]))
    for row in table:
        for k in range(len(row)):
            for other in range(k if row[k] else 0):
                rise[k, other] += x_log_x[row[k] + row[other]] - x_log_x[row[k]] - x_log_x[row[other]]
    return rise
