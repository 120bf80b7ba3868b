"""The decision rule that turns one draw's components into families (G4)."""

import numpy as np

from glitchclust.base.rows import rows_by_label
from glitchclust.grouping.cutting import divided, pieces
from glitchclust.grouping.joining import FREE, joined
from glitchclust.grouping.known import Known
from glitchclust.grouping.labels import NO_SIGNAL, known_label
from glitchclust.grouping.loops import closed
from glitchclust.mixture.points import Points, concatenate_points


def families_of(points: Points, known: Known, level: float, components: np.ndarray) -> np.ndarray:
    """The family (n,) of each point. The cells of the known families take part as groups that have an owner."""
    everyone = concatenate_points(points, known.members)
    anchors, owners = [rows + len(points) for rows in known.rows], known_label(known.owners).tolist()

    def rejoined(groups: list[np.ndarray]) -> list[tuple[np.ndarray, int]]:
        found = joined(everyone, groups + anchors, [FREE] * len(groups) + owners, level)
        return [(own, owner) for rows, owner in found if len(own := rows[rows < len(points)])]

    groups = [rows for label, rows in rows_by_label(components).items() if label != NO_SIGNAL]
    # Small pieces have little power, so some join wrongly. The large groups that result have enough to show it.
    found = rejoined(divided(points, [rows for rows, _ in rejoined(pieces(points, groups))], level))
    found = rejoined([rows for rows, _ in found])  # moving one border can fill in another valley
    family = np.full(len(points), NO_SIGNAL)
    for rows, owner in found:
        family[rows] = owner
    for number, rows in enumerate(closed(points, [rows for rows, owner in found if owner == FREE])):
        family[rows] = number
    return family
