"""The inner structure of a result: each family's components, and the tree by which they would all join."""

import numpy as np

from glitchclust.grouping.known import REFERENCES
from glitchclust.grouping.points import Points, thin
from glitchclust.grouping.valleys import Tree, clouds_of, family_tree
from glitchclust.mixture.likelihoods import Likelihood

_MOST_FAMILIES = 200  # the tree costs the cube of its leaves; smaller families stay as they are in any cut


def inner_structure(
    data: Points, likelihood: Likelihood, family: np.ndarray, component: np.ndarray, valley: float
) -> tuple[np.ndarray, Tree]:
    """Each point's leaf (n,), or -1 if it has none, and the tree over the leaves. No two families share a leaf."""
    names, sizes = np.unique(family[family >= 0], return_counts=True)
    leaf, owners = np.full(len(family), -1), np.zeros(0, int)
    for name in names[np.argsort(-sizes, kind="stable")[:_MOST_FAMILIES]]:
        members = np.flatnonzero(family == name)
        labels = _own_components(data.take(members), likelihood, component[members], component)
        leaf[members] = labels + len(owners)
        owners = np.r_[owners, np.full(labels.max() + 1, name)]
    rows = np.concatenate([[], *(thin(np.flatnonzero(leaf == one), REFERENCES) for one in range(len(owners)))])
    some = data.take(rows.astype(int))
    clouds = clouds_of(likelihood, some.points, some.weights, leaf[rows.astype(int)])
    thinning = np.maximum(np.bincount(leaf[leaf >= 0]) / REFERENCES, 1)
    return leaf, family_tree(clouds._replace(size=clouds.size * thinning), owners, valley)


def _own_components(members: Points, likelihood: Likelihood, component: np.ndarray, everyone: np.ndarray) -> np.ndarray:
    """Labels from 0 for one family. A member whose component mostly lies in another family joins the nearest here."""
    parts, labels, sizes = np.unique(component, return_inverse=True, return_counts=True)
    own = 2 * sizes > np.array([np.count_nonzero(everyone == part) for part in parts])
    own[sizes.argmax()] = True
    labels = np.where(own, np.cumsum(own) - 1, -1)[labels]
    fitted, strays = likelihood.fit(members.points, members.weights, labels), members.take(labels < 0)
    labels[labels < 0] = (fitted.log_density(strays.points, strays.weights) + np.log(fitted.size)).argmax(axis=1)
    return labels
