"""The new families that have been gathering within known ones, and the references that go with them."""

from dataclasses import dataclass

import numpy as np

from glitchclust.base.rows import rows_by_label
from glitchclust.families.catalog import EXAMPLE, Catalog
from glitchclust.grouping.draws import Offshoot
from glitchclust.grouping.labels import known_label
from glitchclust.grouping.lateness import late_clumps
from glitchclust.mixture.points import Points, concatenate_points


@dataclass(frozen=True)
class Newcomer:
    offshoot: Offshoot  # its seated members
    references: np.ndarray  # rows of the catalogue's


def newcomers(
    points: Points, family: np.ndarray, times: np.ndarray, references: Points, catalog: Catalog, valley: float
) -> list[Newcomer]:
    """At most one in each known family. The points have labels and times (n,); this run's times are infinite."""
    found = []
    for number, older in rows_by_label(catalog.family).items():
        own = np.flatnonzero(family == known_label(number))
        order = np.argsort(-np.r_[times[own], catalog.references["gps_time"][older]], kind="stable")
        members = concatenate_points(points.take(own), references.take(older)).take(order)
        for places, probability in late_clumps(members, int(np.isinf(times[own]).sum()), valley):
            rows = order[places]
            earlier = older[rows[rows >= len(own)] - len(own)]
            if probability > 0.5 and not _is_placed_by_hand(catalog, earlier):
                found.append(Newcomer(Offshoot(own[rows[rows < len(own)]], probability), earlier))
                break
    return found


def _is_placed_by_hand(catalog: Catalog, rows: np.ndarray) -> bool:
    """Whether these references hold an example, or the most of a part that was merged into their family by name."""
    taken = np.bincount(catalog.part[rows], minlength=len(catalog.parts))
    taken[catalog.part[catalog.firmness == EXAMPLE]] = 0  # One odd example can draw a whole new source into its part.
    return bool(EXAMPLE in catalog.firmness[rows] or (2 * taken > np.bincount(catalog.part)).any())
