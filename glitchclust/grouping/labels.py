"""The one encoding of labels, which is the sampler's: new groups count up from 0, and the atoms down from -1."""

import numpy as np

from glitchclust.base.rows import rows_by_label

NEW = 0  # the first new group
NO_SIGNAL = -1  # the known families follow


def known_label(family: np.ndarray | int) -> np.ndarray:
    """The label of the known family with this index from 0; and the index of such a label."""
    return NO_SIGNAL - 1 - np.asarray(family)


def is_known(labels: np.ndarray) -> np.ndarray:
    return labels < NO_SIGNAL


def largest_first(labels: np.ndarray) -> dict[int, np.ndarray]:
    """The rows of each label but that of no signal."""
    groups = sorted(rows_by_label(labels).items(), key=lambda group: -len(group[1]))
    return {label: rows for label, rows in groups if label != NO_SIGNAL}


def as_known(labels: np.ndarray, older: int) -> np.ndarray:
    """With the new groups as known families, after so many older ones."""
    return np.where(labels >= NEW, known_label(older + labels), labels)


def as_new(labels: np.ndarray, older: int) -> np.ndarray:
    """The reverse of `as_known`."""
    return np.where(known_label(labels) >= older, known_label(labels) - older, labels)
