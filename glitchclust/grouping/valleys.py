"""Join components that no valley in the density parts (F4)."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from glitchclust.base.jit import kernel
from glitchclust.mixture.likelihoods import Likelihood

FREE = -1  # the owner of a cloud that belongs to no family yet
_CHANCE = 1.4  # n members dig a valley about this / sqrt(n + 2) deep by chance alone
_SHAPELY = 40  # members from which a group's covariance is known
_TOUCHING = 2.0  # Bhattacharyya distance beyond which two groups are apart, whatever one axis shows
_STEPS = 24
_REMOTE = (
    10.0  # two Gaussians' valley is a quarter of their squared distance; this far past the limit, it is not traced
)
_TIE_BREAK = 1e-3  # among pairs with no valley at all, the nearest join first


class Clouds(NamedTuple):
    """Where the members of some components lie, measurement noise included: Student t densities."""

    size: np.ndarray  # (K,)
    mean: np.ndarray  # (K, d)
    shape: np.ndarray  # (K, d, d)
    dof: np.ndarray  # (K,)


@dataclass(frozen=True)
class Tree:
    """The order in which components join. Each step merges the group of `joined` into the group of `kept`."""

    kept: np.ndarray  # (steps,)
    joined: np.ndarray  # (steps,)
    depth: np.ndarray  # (steps,) of the valley crossed; never falls

    def cut(self, leaves: int, steps: int) -> np.ndarray:
        """The group (leaves,) of each leaf after so many steps."""
        groups = np.arange(leaves)
        for kept, joined in zip(self.kept[:steps], self.joined[:steps], strict=True):
            groups[groups == joined] = kept
        return groups

    def steps_within(self, valley: float) -> int:
        return int(np.searchsorted(self.depth, valley, side="right"))


def clouds_of(likelihood: Likelihood, points: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> Clouds:
    """The clouds of the components 0..max(labels); negative labels are ignored."""
    fitted, seated = likelihood.fit(points, weights, labels), labels >= 0
    noise = np.bincount(labels[seated], 1 / weights[seated]) / fitted.size
    stretch = np.sqrt(noise[:, None] + fitted.mean_variance)
    shape = fitted.scale * stretch[:, :, None] * stretch[:, None, :]
    return Clouds(fitted.size.astype(float), fitted.mean, shape, np.minimum(fitted.dof, 1e3))


def concatenate_clouds(*parts: Clouds) -> Clouds:
    return Clouds(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def group_clouds(
    clouds: Clouds, owners: np.ndarray, bundles: np.ndarray, valley: float, by_shape: bool = False
) -> np.ndarray:
    """The group (K,) of each cloud, as the index of its first.

    Clouds with different `owners` (K,) stay apart, and clouds in one of the `bundles` (K,) stay together.
    With `by_shape`, groups of very unlike covariance stay apart too.
    """
    owned = owners != FREE
    floor = np.where(owned[:, None] & owned & (owners[:, None] != owners), np.inf, -np.inf)
    tree = _grow(clouds, floor, np.where(bundles[:, None] == bundles, -np.inf, np.inf), valley, by_shape)
    return tree.cut(len(owners), len(tree.depth))


def family_tree(clouds: Clouds, families: np.ndarray, valley: float) -> Tree:
    """The whole tree, such that cutting it at `valley` gives these families (K,)."""
    same = families[:, None] == families
    return _grow(clouds, np.where(same, -np.inf, valley + _TIE_BREAK), np.where(same, valley, np.inf), np.inf, False)


def _grow(clouds: Clouds, floor: np.ndarray, ceiling: np.ndarray, deepest: float, by_shape: bool) -> Tree:
    log_height = np.log(clouds.size) + gammaln((clouds.dof + 1) / 2) - gammaln(clouds.dof / 2) - np.log(clouds.dof) / 2
    steps = np.zeros((len(clouds.size), 3))
    count = _agglomerate(clouds, log_height, floor, ceiling, float(deepest), by_shape, steps)
    kept, joined, depth = steps[:count].T
    return Tree(kept.astype(int), joined.astype(int), np.maximum.accumulate(np.maximum(depth, 0)))


@kernel
def _agglomerate(
    clouds: Clouds,
    log_height: np.ndarray,
    floor: np.ndarray,
    ceiling: np.ndarray,
    deepest: float,
    by_shape: bool,
    steps: np.ndarray,
) -> int:
    """Join the two groups with the shallowest valley, again and again. Each depth is clipped to floor and ceiling."""
    count, d = clouds.mean.shape
    group, size, mean, shape = np.arange(count), clouds.size.copy(), clouds.mean.copy(), clouds.shape.copy()
    depths = np.full((count, count), np.nan)  # NaN until it is needed
    for step in range(count - 1):
        a, b = _bundled_pair(group, ceiling)
        shallowest = np.inf if a == b else -np.inf
        for i in range(count if a == b else 0):
            for j in range(i + 1, count):
                if group[i] != i or group[j] != j or floor[i, j] > deepest:
                    continue
                if np.isnan(depths[i, j]):
                    depth = _separation(clouds, log_height, group, i, j, size, mean, shape, deepest, by_shape)
                    depths[i, j] = min(max(depth, floor[i, j]), ceiling[i, j])
                if depths[i, j] < shallowest:
                    a, b, shallowest = i, j, depths[i, j]
        if a == b or shallowest > deepest:
            return step
        steps[step, 0], steps[step, 1], steps[step, 2] = a, b, shallowest
        share = size[b] / (size[a] + size[b])
        for p in range(d):
            for q in range(d):
                between = share * (1 - share) * (mean[b, p] - mean[a, p]) * (mean[b, q] - mean[a, q])
                shape[a, p, q] += share * (shape[b, p, q] - shape[a, p, q]) + between
        for p in range(d):
            mean[a, p] += share * (mean[b, p] - mean[a, p])
        size[a] += size[b]
        for k in range(count):
            depths[a, k] = depths[k, a] = np.nan
            group[k] = a if group[k] == b else group[k]
            floor[a, k] = floor[k, a] = max(floor[a, k], floor[b, k])
            ceiling[a, k] = ceiling[k, a] = max(ceiling[a, k], ceiling[b, k])
    return max(count - 1, 0)


@kernel
def _separation(
    clouds: Clouds,
    log_height: np.ndarray,
    group: np.ndarray,
    a: int,
    b: int,
    size: np.ndarray,
    mean: np.ndarray,
    shape: np.ndarray,
    deepest: float,
    by_shape: bool,
) -> float:
    """The depth (F4) between two groups, which have these sizes, means and shapes; inf if it is far past `deepest`."""
    remote, fewer, distance = 4 * (deepest + _REMOTE), min(size[a], size[b]), 0.0
    for p in range(mean.shape[1]):
        if (mean[b, p] - mean[a, p]) ** 2 > remote * (shape[a, p, p] + shape[b, p, p]):
            return np.inf
    axis, log_det = _discriminant(mean[a], shape[a], mean[b], shape[b])
    for p in range(len(axis)):
        distance += axis[p] * (mean[b, p] - mean[a, p])
    if distance > remote:
        return np.inf
    depth = _valley_depth(clouds, log_height, group, a, b, axis, mean) + _TIE_BREAK * distance
    depth -= _CHANCE / math.sqrt(fewer + 2)
    if not by_shape or fewer < _SHAPELY:
        return depth
    for k in (a, b):
        log_det -= _discriminant(mean[k], shape[k], mean[k], shape[k])[1] / 2
    return max(depth, distance / 4 + log_det / 2 - _TOUCHING)


@kernel
def _bundled_pair(group: np.ndarray, ceiling: np.ndarray) -> tuple[int, int]:
    """Two groups that must join whatever lies between them, or (0, 0)."""
    for i in range(len(group)):
        for j in range(i + 1, len(group)):
            if group[i] == i and group[j] == j and ceiling[i, j] == -np.inf:
                return i, j
    return 0, 0


@kernel
def _discriminant(
    mean_a: np.ndarray, shape_a: np.ndarray, mean_b: np.ndarray, shape_b: np.ndarray
) -> tuple[np.ndarray, float]:
    """Fisher's axis and the log determinant of the summed shapes, which are positive definite and need no pivots."""
    d, log_det = len(mean_a), 0.0
    matrix, axis = np.empty((d, d)), np.empty(d)
    for p in range(d):
        axis[p] = mean_b[p] - mean_a[p]
        for q in range(d):
            matrix[p, q] = shape_a[p, q] + shape_b[p, q]
    for p in range(d):
        for row in range(p + 1, d):
            factor = matrix[p, row] / matrix[p, p]
            axis[row] -= factor * axis[p]
            for q in range(row, d):
                matrix[row, q] -= factor * matrix[p, q]
    for p in range(d - 1, -1, -1):
        for q in range(p + 1, d):
            axis[p] -= matrix[p, q] * axis[q]
        axis[p] /= matrix[p, p]
        log_det += math.log(matrix[p, p])
    return axis, log_det


@kernel
def _valley_depth(
    clouds: Clouds, log_height: np.ndarray, group: np.ndarray, a: int, b: int, axis: np.ndarray, centres: np.ndarray
) -> float:
    """How far, in log density, the projection of two groups dips between their centres, below its lower rim."""
    start = end = 0.0
    for p in range(len(axis)):
        start, end = start + axis[p] * centres[a, p], end + axis[p] * centres[b, p]
    if end <= start:
        return 0.0
    density = np.full(_STEPS + 1, 1e-300)
    for k in range(len(group)):
        if group[k] != a and group[k] != b:
            continue
        centre = variance = 0.0
        for p in range(len(axis)):
            centre += axis[p] * clouds.mean[k, p]
            for q in range(len(axis)):
                variance += axis[p] * clouds.shape[k, p, q] * axis[q]
        dof, height = clouds.dof[k], log_height[k] - math.log(variance) / 2
        for step in range(_STEPS + 1):
            distance = (start + (end - start) * step / _STEPS - centre) ** 2 / variance
            density[step] += math.exp(height - (dof + 1) / 2 * math.log(1 + distance / dof))
    ratio, summit, left, right = 1.0, density.argmax(), 0.0, 0.0
    for step in range(_STEPS + 1):  # towards the summit from each end, the lower rim is the highest point passed
        if step < summit:
            left = max(left, density[step])
            ratio = max(ratio, left / density[step])
        if _STEPS - step > summit:
            right = max(right, density[_STEPS - step])
            ratio = max(ratio, right / density[_STEPS - step])
    return math.log(ratio)
