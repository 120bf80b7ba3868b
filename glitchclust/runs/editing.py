"""Rename, merge, drop, teach and recut a run's families, with no new sampling."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.gpstime import describe_span
from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.families.catalog import Catalog
from glitchclust.families.lesson import Lesson, blank_lesson, matched, read_examples, warn_of_unmatched
from glitchclust.families.lineage import retrace
from glitchclust.families.parts import check_name, is_named
from glitchclust.families.redrawing import following, redrawn
from glitchclust.families.teaching import teach_glitches
from glitchclust.observe.matching import TOLERANCE
from glitchclust.runs.assembly import assemble
from glitchclust.runs.run import Run


def label(
    run: Run, names: dict[str, str] | None = None, *, drop: str | Iterable[str] = (), examples: Any = None
) -> Run:
    """Rename families, old name to new. Families that come to share a name are merged.

    The families in `drop` are forgotten first: their members become `unknown`, and later runs do not know them.
    Last, `examples` name, merge and divide the families. They are times and labels, in any form that `evaluate` reads.
    """
    names, dropped = names or {}, [drop] if isinstance(drop, str) else list(drop)
    if examples is None:
        return _renamed(run, names, dropped)
    given = read_examples(examples, run.detector)
    if (matched(given, run.glitches)["row"] < 0).all():
        raise GlitchclustError(
            f"none of the {len(given):,} examples ({describe_span(given['gps_time'])}) is within {TOLERANCE:g} s of "
            f"one of the run's {len(run.cluster):,} glitches ({describe_span(run.assignments['gps_time'])})"
        )
    with threadpool_limits(1):
        return taught(_renamed(run, names, dropped) if names or dropped else run, given)


def taught(run: Run, examples: pd.DataFrame) -> Run:
    """With these examples, as `read_examples` gives them, added to any earlier ones."""
    spellings = {name.casefold(): name for name in examples["label"].unique()}
    respelt = {old: new for old in run.prototypes if (new := spellings.get(old.casefold(), old)) not in run.prototypes}
    if respelt := {old: new for old, new in respelt.items() if is_named(old)}:
        run = _renamed(run, respelt, [])
    warn_of_unmatched(examples := matched(examples, run.glitches))
    return _retaught(run, _lesson_of(run).extended(examples))


def _lesson_of(run: Run) -> Lesson:
    return run.lesson or blank_lesson(run.cluster, run.inherited)


def _retaught(run: Run, lesson: Lesson) -> Run:
    clustering, lesson = teach_glitches(run.observation, run.clustering, lesson)
    return rearranged(run, clustering.cluster, clustering.inherited, clustering.probability, lesson)


def _renamed(run: Run, names: dict[str, str], dropped: list[str]) -> Run:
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
        check_name(new)
    changes = names | dict.fromkeys(dropped, UNKNOWN)
    cluster = np.array([changes.get(name, name) for name in run.cluster], object)
    lesson = run.lesson and run.lesson.without(dropped, run.cluster, run.inherited).renamed(names)
    return rearranged(run, cluster, run.inherited.without(dropped).renamed(names), lesson=lesson)


def cuts(run: Run) -> pd.DataFrame:
    """After each step of the tree, from none: the `families` that it gives, and the `valley` depth that it needs."""
    seated = np.unique(run.component[run.component >= 0])
    families = [len(set(_groups(run, steps)[seated])) for steps in range(len(run.tree.depth) + 1)]
    return pd.DataFrame({"families": families, "valley": [0.0, *run.tree.depth]}).drop_duplicates("families")


def recut(run: Run, *, valley: float | None = None, families: int | None = None) -> Run:
    """Cut the tree of components elsewhere: at a valley depth, or where it gives a number of families.

    Of a family that splits, the largest part keeps the name. Families that join take the name of the largest.
    A run's examples are then applied to the families of the new cut.
    """
    if valley is not None and families is None:
        steps = run.tree.steps_within(valley, run.config.model.valley)
    elif families is not None and valley is None:
        counts = cuts(run)["families"]
        if families < 1 or families not in counts.to_numpy():
            raise GlitchclustError(f"the run has {counts[0]} components, so it cannot be cut into {families} families")
        steps = int(counts.index[counts == families][0])
    else:
        raise GlitchclustError("give either a valley depth or a number of families")
    lesson = _lesson_of(run)
    seated = (run.component >= 0) & ~np.isin(lesson.found, [NOISE, UNKNOWN])
    groups = _groups(run, steps)[run.component[seated]]
    shared = pd.DataFrame({"group": groups, "name": lesson.found[seated]}).value_counts()
    heirs: dict[int, str] = {}
    for group, name in shared.index:
        if group not in heirs and name not in heirs.values():
            heirs[group] = name
    fresh = run.inherited.fresh_names([*run.prototypes, *set(lesson.found)])
    heirs |= {group: next(fresh) for group in pd.Series(groups).value_counts().index if group not in heirs}
    cluster = lesson.found.copy()
    cluster[seated] = [heirs[group] for group in groups]
    absorbed = {name: heirs[group] for group, name in shared.index[::-1] if name not in heirs.values()}
    references = following(run.space, run.glitches, lesson.found, cluster, run.inherited, lesson.references_found)
    references = np.array([absorbed.get(name, name) for name in references], object)
    if run.lesson:
        return _retaught(run, replace(lesson, found=cluster, references_found=references))
    return rearranged(run, cluster, redrawn(run.inherited.renamed(absorbed), references, run.space))


def rearranged(
    run: Run,
    cluster: np.ndarray,
    inherited: Catalog,
    probability: np.ndarray | None = None,
    lesson: Lesson | None = None,
) -> Run:
    """The run with its glitches in these clusters, and its catalogue changed to match. Every edit ends here."""
    clustering = replace(
        run.clustering,
        cluster=cluster,
        probability=run.probability if probability is None else probability,
        component=np.where(np.isin(cluster, [NOISE, UNKNOWN]), -1, run.component),
        inherited=inherited,
    )
    edited = assemble(run.observation, clustering, run.space.embed(run.glitches, run.config.workers), lesson)
    return replace(
        edited,
        traced=retrace(run.lineage, inherited.parts, cluster, run.times, edited.nearest_parts),
        witnesses=run.witnesses and run.witnesses.carried(run.cluster, cluster),
    )


def _groups(run: Run, steps: int) -> np.ndarray:
    """Of each leaf of the tree. Those of dropped families have no members."""
    return run.tree.cut(1 + np.r_[-1, run.component, run.tree.kept, run.tree.joined].max(), steps)
