"""Rename, merge and recut a run's families, with no new sampling."""

from dataclasses import fields, replace

import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.families.catalog import Catalog
from glitchclust.families.outcome import Clustering
from glitchclust.runs.assembly import assemble
from glitchclust.runs.run import Run

_LONGEST_NAME = 64


def label(run: Run, names: dict[str, str]) -> Run:
    """Rename families, old name to new. Families that come to share a name are merged."""
    for old, new in names.items():
        run.members(old)
        if old in (NOISE, UNKNOWN) or new.casefold() in (NOISE, UNKNOWN):
            raise GlitchclustError(f"cannot rename {old!r} to {new!r}: {NOISE!r} and {UNKNOWN!r} are not families")
        if not (0 < len(new) <= _LONGEST_NAME and new.isprintable() and new == new.strip()):
            raise GlitchclustError(
                f"{new!r} cannot be a name: use 1 to {_LONGEST_NAME} printable characters, with no space at either end"
            )
    cluster = np.array([names.get(name, name) for name in run.cluster], object)
    return _reassemble(run, cluster, run.inherited.renamed(names))


def recut(run: Run, *, valley: float | None = None, families: int | None = None) -> Run:
    """Cut the tree of components elsewhere: at a valley depth, or where it gives a number of families.

    Of a family that splits, the largest part keeps the name. Families that join take the name of the largest.
    """
    leaves = int(run.component.max(initial=-1)) + 1
    if valley is not None and families is None:
        steps = run.tree.steps_within(valley)
    elif families is not None and valley is None:
        if not 1 <= families <= leaves:
            raise GlitchclustError(f"the run has {leaves} components, so it cannot be cut into {families} families")
        steps = leaves - families
    else:
        raise GlitchclustError("give either a valley depth or a number of families")
    seated = run.component >= 0
    groups = run.tree.cut(leaves, steps)[run.component[seated]]
    shared = pd.DataFrame({"group": groups, "name": run.cluster[seated]}).value_counts()
    heirs: dict[int, str] = {}
    for group, name in shared.index:
        if group not in heirs and name not in heirs.values():
            heirs[group] = name
    fresh = run.inherited.fresh_names(run.prototypes)
    heirs |= {group: next(fresh) for group in pd.Series(groups).value_counts().index if group not in heirs}
    cluster = run.cluster.copy()
    cluster[seated] = [heirs[group] for group in groups]
    absorbed = {name: heirs[group] for group, name in shared.index[::-1] if name not in heirs.values()}
    return _reassemble(run, cluster, run.inherited.renamed(absorbed))


def _reassemble(run: Run, cluster: np.ndarray, inherited: Catalog) -> Run:
    clustering = Clustering(**{field.name: getattr(run, field.name) for field in fields(Clustering)})
    edited = assemble(run, replace(clustering, cluster=cluster, inherited=inherited), run.space.embed(run.glitches))
    return replace(edited, witnesses=run.witnesses and run.witnesses.carried(run.cluster, cluster))
