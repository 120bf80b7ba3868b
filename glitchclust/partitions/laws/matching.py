"""A sum over all the ways of giving clusters distinct atoms, of products of polynomials held as logarithms."""

from collections.abc import Sequence

import numpy as np


def sum_matchings(pairs: Sequence[Sequence[np.ndarray]], unmatched: np.ndarray) -> np.ndarray:
    """Log coefficients of the sum, where each cluster takes an atom of its own or none.

    pairs[i][j] is the polynomial of cluster i with atom j, and unmatched[i] its log weight with none. The cost is
    exponential only in the smaller of the two counts, and least when short polynomials come first.
    """
    atoms = len(pairs[0]) if pairs else 0
    if atoms <= len(pairs):
        return _sweep(pairs, unmatched, np.zeros(atoms))
    return _sweep(list(zip(*pairs, strict=True)), np.zeros(atoms), unmatched)


def _sweep(pairs: Sequence[Sequence[np.ndarray]], lone_rows: np.ndarray, lone_columns: np.ndarray) -> np.ndarray:
    """Take the rows in turn, keeping one polynomial for each set (a bit mask) of columns matched so far."""
    states = {0: np.zeros(1)}
    for row, lone in zip(pairs, lone_rows, strict=True):
        before, states = states, {taken: polynomial + lone for taken, polynomial in states.items()}
        for taken, polynomial in before.items():
            for column, pair in enumerate(row):
                if (now := taken | 1 << column) != taken:
                    product = _multiply(polynomial, pair)
                    states[now] = _add(states[now], product) if now in states else product
    total = np.full(1, -np.inf)
    for taken, polynomial in states.items():
        total = _add(total, polynomial + sum(lone for bit, lone in enumerate(lone_columns) if not taken >> bit & 1))
    return total


def _add(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    short, long = sorted((first, second), key=len)
    return np.concatenate([np.logaddexp(short, long[: len(short)]), long[len(short) :]])


def _multiply(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    short, long = sorted((first, second), key=len)
    product = np.full(len(short) + len(long) - 1, -np.inf)
    for power, coefficient in enumerate(short):
        part = product[power : power + len(long)]
        np.logaddexp(part, coefficient + long, out=part)
    return product
