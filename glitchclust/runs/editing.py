"""Rename, merge, drop and recut a run's families, with no new sampling."""

from collections.abc import Iterable
from dataclasses import fields, replace

import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.families.catalog import Catalog
from glitchclust.families.lineage import retrace
from glitchclust.families.outcome import Clustering
from glitchclust.runs.assembly import assemble
from glitchclust.runs.run import Run

_LONGEST_NAME = 64


def label(run: Run, names: dict[str, str] | None = None, *, drop: str | Iterable[str] = ()) -> Run:
    """Rename families, old name to new. Families that come to share a name are merged.

    The families in `drop` are forgotten first: their members become `unknown`, and later runs do not know them.
    """
    names, dropped = names or {}, [drop] if isinstance(drop, str) else list(drop)
    for name in dropped:
        run.members(name)
        if name in (NOISE, UNKNOWN):
            raise GlitchclustError(f"cannot drop {name!r}: it is not a family")
        if name in names:
            raise GlitchclustError(f"cannot both rename and drop {name!r}")
    for old, new in names.items():
        run.members(old)
        if old in (NOISE, UNKNOWN) or new.casefold() in (NOISE, UNKNOWN):
            raise GlitchclustError(f"cannot rename {old!r} to {new!r}: {NOISE!r} and {UNKNOWN!r} are not families")
        if not (0 < len(new) <= _LONGEST_NAME and new.isprintable() and new == new.strip()):
            raise GlitchclustError(
                f"{new!r} cannot be a name: use 1 to {_LONGEST_NAME} printable characters, with no space at either end"
            )
    changes = names | dict.fromkeys(dropped, UNKNOWN)
    cluster = np.array([changes.get(name, name) for name in run.cluster], object)
    return rearranged(run, cluster, run.inherited.without(dropped).renamed(names))


def cuts(run: Run) -> pd.DataFrame:
    """After each step of the tree, from none: the `families` that it gives, and the `valley` depth that it needs."""
    seated = np.unique(run.component[run.component >= 0])
    families = [len(set(_groups(run, steps)[seated])) for steps in range(len(run.tree.depth) + 1)]
    return pd.DataFrame({"families": families, "valley": [0.0, *run.tree.depth]}).drop_duplicates("families")


def recut(run: Run, *, valley: float | None = None, families: int | None = None) -> Run:
    """Cut the tree of components elsewhere: at a valley depth, or where it gives a number of families.

    Of a family that splits, the largest part keeps the name. Families that join take the name of the largest.
    """
    if valley is not None and families is None:
        steps = run.tree.steps_within(valley)
    elif families is not None and valley is None:
        counts = cuts(run)["families"]
        if families < 1 or families not in counts.to_numpy():
            raise GlitchclustError(f"the run has {counts[0]} components, so it cannot be cut into {families} families")
        steps = int(counts.index[counts == families][0])
    else:
        raise GlitchclustError("give either a valley depth or a number of families")
    seated = run.component >= 0
    groups = _groups(run, steps)[run.component[seated]]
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
    return rearranged(run, cluster, run.inherited.renamed(absorbed))


def rearranged(run: Run, cluster: np.ndarray, inherited: Catalog) -> Run:
    """The run with its glitches in these clusters, and its catalogue renamed to match. Every edit ends here."""
    clustering = Clustering(**{field.name: getattr(run, field.name) for field in fields(Clustering)})
    component = np.where(np.isin(cluster, [NOISE, UNKNOWN]), -1, run.component)
    clustering = replace(clustering, cluster=cluster, component=component, inherited=inherited)
    edited = assemble(run, clustering, run.space.embed(run.glitches))
    return replace(
        edited,
        traced=retrace(run.lineage, inherited.parts, cluster, run.times, edited.nearest_parts),
        witnesses=run.witnesses and run.witnesses.carried(run.cluster, cluster),
    )


def _groups(run: Run, steps: int) -> np.ndarray:
    """Of each leaf of the tree. Those of dropped families have no members."""
    return run.tree.cut(1 + np.r_[-1, run.component, run.tree.kept, run.tree.joined].max(), steps)
