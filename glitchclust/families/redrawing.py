"""Move a catalogue's references between families, when an edit has moved the borders."""

from dataclasses import replace

import numpy as np
import pandas as pd

from glitchclust.base.neighbours import nearest
from glitchclust.families.catalog import Catalog
from glitchclust.families.parts import COLUMNS, identity_of, redated
from glitchclust.families.space import Space
from glitchclust.waveform.measure import Glitches
from glitchclust.waveform.prototypes import prototype


def redrawn(catalog: Catalog, names: np.ndarray, space: Space) -> Catalog:
    """With the references in the families of these `names` (references,). They keep their order.

    A part goes where most of its references go. The others join the largest part of their family, or found one, and
    take their share of the part's past members along.
    """
    if (names == catalog.reference_names).all():
        return catalog
    parts = catalog.parts.to_dict("records")
    pieces = pd.Series(names).groupby([catalog.part, names]).indices
    pieces, part = sorted(pieces.items(), key=lambda piece: -len(piece[1])), catalog.part.copy()
    for (number, name), _ in pieces[::-1]:
        parts[number]["family"] = name
    share = catalog.parts["size"].to_numpy() / np.bincount(catalog.part)
    for (number, name), rows in pieces:
        if name == parts[number]["family"]:
            continue
        if not any(one["family"] == name for one in parts):
            fresh = identity_of(np.array([parts[number]["id"]]), rows, np.array([one["id"] for one in parts]))
            parts.append(parts[number] | {"id": fresh, "family": name, "edition": 1, "size": 0})
        heir = max((at for at, one in enumerate(parts) if one["family"] == name), key=lambda at: parts[at]["size"])
        part[rows], moved = heir, int(share[number] * len(rows))
        parts[heir]["size"] += moved
        parts[number]["size"] -= moved
    prototypes, before = {}, catalog.reference_names
    for name in dict.fromkeys(one["family"] for one in parts):
        rows = np.flatnonzero(names == name)
        older = catalog.prototypes[source := pd.Series(before[rows]).mode()[0]]
        if np.array_equal(rows, np.flatnonzero(before == source)):
            prototypes[name] = older
        else:
            members = catalog.references.take(rows)
            prototypes[name] = prototype(members, space.embed(members).coordinates, older.waveform)
    retired = catalog.retiring(name for name in catalog.names if name not in prototypes)
    table = redated(pd.DataFrame(parts).astype(COLUMNS), catalog.part, part, catalog.references["gps_time"])
    return replace(catalog, prototypes=prototypes, parts=table, part=part, retired=retired)


def following(
    space: Space, glitches: Glitches, before: np.ndarray, after: np.ndarray, catalog: Catalog, names: np.ndarray
) -> np.ndarray:
    """The references' `names` once the glitches' have changed: in a family that was cut, each follows its nearest."""
    names, moves = names.copy(), pd.DataFrame({"before": before, "after": after}).drop_duplicates()
    for name in set(moves["before"][moves["before"].duplicated()]) & set(names):
        members, rows = np.flatnonzero(before == name), np.flatnonzero(names == name)
        references = space.embed(catalog.references.take(rows)).coordinates
        names[rows] = after[members[nearest(references, space.embed(glitches.take(members)).coordinates, 1)[0][:, 0]]]
    return names
