"""Rename, merge, drop, teach and recut a run's families, with no new sampling."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.gpstime import describe_span, to_gps
from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.families.catalog import EXAMPLE, PASSING, Catalog
from glitchclust.families.cuts import Cuts
from glitchclust.families.lineage import retrace
from glitchclust.families.naming import resemblance
from glitchclust.families.new_examples import matched, new_examples, respelt
from glitchclust.families.outcome import Clustering
from glitchclust.families.parts import check_name, is_named
from glitchclust.families.redrawing import following, redrawn
from glitchclust.families.supervision import UNMATCHED, Supervision, blank_supervision, read_examples, renamed
from glitchclust.families.teaching import teach_glitches
from glitchclust.observe.matching import TOLERANCE
from glitchclust.observe.observed import Observation
from glitchclust.runs.assembly import assemble
from glitchclust.runs.class_mix import classes_within
from glitchclust.runs.run import Run
from glitchclust.waveform.prototypes import Prototype

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Draft:
    """A run in the middle of an edit. Its tables are made once, at the end."""

    observation: Observation
    clustering: Clustering
    supervision: Supervision


def label(
    run: Run,
    names: dict[str, str] | None = None,
    *,
    drop: str | Iterable[str] = (),
    examples: Any = None,
    withdraw: str | float | Iterable[str | float] = (),
    accept: bool = False,
) -> Run:
    """Rename families, old name to new. Families that come to share a name are merged.

    A subfamily, such as `F1.b`, becomes a family when it is given a name. The families in `drop` are forgotten first:
    their members become `unknown`, and later runs do not know them. Then the earlier examples that have a time or a
    label in `withdraw` are taken back. Last, `examples` name, merge and divide the families. They are times and
    labels, in any form that `evaluate` reads.

    After all that, `accept` gives each family that is still unnamed the standard class that it looks like, and divides
    one that holds several.
    """
    names = names or {}
    dropped = _as_list(drop)
    withdrawn = [row for which in _as_list(withdraw) for row in _rows_of_examples(run, which)]
    given = None if examples is None else _matching_examples(run, examples)
    subfamilies = _subfamilies_among(run, [*dropped, *names])
    _check_changes(names, dropped)
    with threadpool_limits(1):
        draft = _draft_of(run)
        for subfamily in subfamilies:
            draft = _divided(draft, subfamily, run.assignments["subfamily"].to_numpy(object) == subfamily)
        draft = _renamed(draft, names, dropped)
        draft = replace(draft, supervision=draft.supervision.withdrawn(withdrawn))
        if given is not None:
            draft = _with_examples(draft, given)
        if withdrawn or given is not None:
            draft = _retaught(draft)
        return _finished(run, _accepted(draft) if accept else draft)


def taught(run: Run, examples: pd.DataFrame) -> Run:
    """With these examples, as `read_examples` gives them, added to any earlier ones."""
    return _finished(run, _retaught(_with_examples(_draft_of(run), matched(examples, run.glitches))))


def cuts(run: Run) -> pd.DataFrame:
    """After each step of the tree, from none: the `families` that it gives, and the `valley` depth that it needs."""
    possible = _cuts_of(_draft_of(run))
    families = [possible.count(steps) for steps in range(len(run.tree.depth) + 1)]
    return pd.DataFrame({"families": families, "valley": [0.0, *run.tree.depth]}).drop_duplicates("families")


def recut(run: Run, *, valley: float | None = None, families: int | None = None) -> Run:
    """Cut the tree of components elsewhere: at a valley depth, or where it gives a number of families.

    Of a family that splits, the largest part keeps the name. Families that join take the name of the largest; one
    that you have named joins no other. A run's examples are then applied to the families of the new cut.
    """
    if valley is not None and families is None:
        steps = run.tree.steps_within(valley, run.config.model.valley)
    elif families is not None and valley is None:
        steps = _steps_for(run, families)
    else:
        raise GlitchclustError("give either a valley depth or a number of families")
    draft = _draft_of(run)
    found = draft.supervision.found
    cluster, absorbed = _cuts_of(draft).names(steps, run.inherited.fresh_names([*run.prototypes, *set(found)]))
    references = following(run.space, run.glitches, found, cluster, run.inherited, draft.supervision.references_found)
    draft = _renamed(draft, absorbed, [])
    supervision = replace(draft.supervision, found=cluster, references_found=renamed(references, absorbed))
    with threadpool_limits(1):
        return _finished(run, _retaught(replace(draft, supervision=supervision)))


def rearranged(
    run: Run,
    cluster: np.ndarray,
    inherited: Catalog,
    probability: np.ndarray | None = None,
    supervision: Supervision | None = None,
) -> Run:
    """The run with its glitches in these clusters, and its catalogue changed to match. Every edit ends here."""
    found = supervision.found if supervision else cluster  # a glitch keeps its leaf, should its example be withdrawn
    clustering = replace(
        run.clustering,
        cluster=cluster,
        probability=run.probability if probability is None else probability,
        component=np.where(np.isin(found, [NOISE, UNKNOWN]), -1, run.component),
        inherited=inherited,
    )
    points = run.space.embed(run.glitches, run.config.workers)
    edited = assemble(run.observation, clustering, points, supervision, _settled_prototypes(run, clustering))
    return replace(
        edited,
        traced=retrace(run.lineage, inherited.parts, cluster, run.times, edited.nearest_parts),
        witnesses=run.witnesses and run.witnesses.carried(run.cluster, cluster),
    )


def _settled_prototypes(run: Run, after: Clustering) -> dict[str, Prototype]:
    """A family that keeps its members and its past keeps its prototype, whichever release made that."""
    pairs = pd.DataFrame({"old": run.cluster, "new": after.cluster}).drop_duplicates()
    whole = pairs[~pairs["old"].duplicated(keep=False) & ~pairs["new"].duplicated(keep=False)]
    return {
        new: run.prototypes[old]
        for old, new in whole.to_numpy()
        if old in run.prototypes and after.inherited.prototypes.get(new) is run.inherited.prototypes.get(old)
    }


def _draft_of(run: Run) -> _Draft:
    return _Draft(run.observation, run.clustering, run.lesson or blank_supervision(run.clustering))


def _finished(run: Run, draft: _Draft) -> Run:
    supervision = draft.supervision if len(draft.supervision.examples) else None
    clustering = draft.clustering
    return rearranged(run, clustering.cluster, clustering.inherited, clustering.probability, supervision)


def _as_list(given: Any) -> list[Any]:
    return [given] if np.isscalar(given) else list(given)


def _subfamilies_among(run: Run, names: list[str]) -> list[str]:
    """Each of the other names must be a cluster's."""
    subfamilies = set(run.assignments.get("subfamily", ())) - {"", *run.prototypes}
    for name in set(names) - subfamilies:
        run.members(name)
    return [name for name in dict.fromkeys(names) if name in subfamilies]


def _check_changes(names: dict[str, str], dropped: list[str]) -> None:
    for name in dropped:
        if name in (NOISE, UNKNOWN):
            raise GlitchclustError(f"cannot drop {name!r}: it is not a family")
        if name in names:
            raise GlitchclustError(f"cannot both rename and drop {name!r}")
    for old, new in names.items():
        if old in (NOISE, UNKNOWN) or new.casefold() in (NOISE, UNKNOWN):
            raise GlitchclustError(f"cannot rename {old!r} to {new!r}: {NOISE!r} and {UNKNOWN!r} are not families")
        check_name(new)


def _divided(draft: _Draft, subfamily: str, is_member: np.ndarray) -> _Draft:
    """With a subfamily as a family of its own."""
    before = draft.clustering
    family = before.cluster[is_member][0]
    cluster = np.where(is_member, subfamily, before.cluster)
    catalog = before.inherited
    references = following(
        before.space, draft.observation.glitches, before.cluster, cluster, catalog, catalog.reference_names
    )
    if family not in cluster:  # this was its other half
        references = renamed(references, {family: subfamily})
    after = replace(before, cluster=cluster, inherited=redrawn(catalog, references, before.space))
    return replace(draft, clustering=after, supervision=draft.supervision.divided(family, before, after))


def _renamed(draft: _Draft, names: dict[str, str], dropped: list[str]) -> _Draft:
    before = draft.clustering
    staying = {*before.cluster, *before.inherited.names} - {*names, *dropped}
    spelling = {new.casefold(): new for new in respelt(reversed(names.values()), staying)}
    names = {old: new if new in staying else spelling[new.casefold()] for old, new in names.items()}
    after = replace(
        before,
        cluster=renamed(before.cluster, names | dict.fromkeys(dropped, UNKNOWN)),
        inherited=before.inherited.without(dropped).renamed(names),
    )
    supervision = draft.supervision.without(dropped, before.cluster, before.inherited).renamed(names)
    return replace(draft, clustering=after, supervision=supervision)


def _accepted(draft: _Draft) -> _Draft:
    """Members of a class too rare to name stay in the family. It keeps its F-name if many look like nothing known."""
    cluster = draft.clustering.cluster
    looks = draft.clustering.resemblance or resemblance(draft.observation, cluster, draft.observation.spectra)
    names = {}
    for family in dict.fromkeys(name for name in cluster if not is_named(name)):
        commonest, *others = classes_within(looks.looks_like[cluster == family])
        if "" in others:
            commonest, others = "", [commonest, *filter(None, others)]
        for name in others:
            draft = _divided(draft, f"{family}.{name}", (cluster == family) & (looks.looks_like == name))
            names[f"{family}.{name}"] = name
        if commonest:
            names[family] = commonest
    draft = replace(draft, clustering=replace(draft.clustering, resemblance=looks))
    return _renamed(draft, names, [])


def _rows_of_examples(run: Run, which: str | float) -> list[int]:
    """The glitches whose examples have this label, or else the one whose example is at this time."""
    if run.lesson is None:
        raise GlitchclustError(f"cannot withdraw {which}: the run has no examples")
    examples = run.lesson.examples
    labelled = examples["label"].str.casefold() == str(which).casefold()
    if labelled.any():
        return examples["row"][labelled].tolist()
    try:
        gap = (run.examples[["gps_time", "glitch_time"]] - to_gps(which)).abs().min(axis=1)
    except GlitchclustError:
        raise GlitchclustError(f"cannot withdraw {which!r}: it is neither a time nor an example's label") from None
    if not gap.min() <= TOLERANCE:
        raise GlitchclustError(f"cannot withdraw {which}: no example is within {TOLERANCE:g} s of that time")
    return [examples["row"].iloc[gap.argmin()]]


def _matching_examples(run: Run, source: Any) -> pd.DataFrame:
    given = matched(read_examples(source, run.detector), run.glitches)
    if (given["row"] == UNMATCHED).all():
        raise GlitchclustError(
            f"none of the {len(given):,} examples ({describe_span(given['gps_time'])}) is within {TOLERANCE:g} s of "
            f"one of the run's {len(run.cluster):,} glitches ({describe_span(run.assignments['gps_time'])})"
        )
    return given


def _with_examples(draft: _Draft, given: pd.DataFrame) -> _Draft:
    return replace(
        draft, supervision=draft.supervision.extended(new_examples(given, draft.clustering, draft.supervision))
    )


def _retaught(draft: _Draft) -> _Draft:
    """All the examples, applied afresh to the families as they were found."""
    supervision = draft.supervision
    catalog = replace(draft.clustering.inherited, firmness=supervision.references_firmness)
    clustering = replace(
        draft.clustering, cluster=supervision.found, probability=supervision.found_probability, inherited=catalog
    )
    examples = supervision.in_force
    if examples["alone"].all():
        clustering = replace(clustering, inherited=redrawn(catalog, supervision.references_found, clustering.space))
        firmness = np.full(len(supervision.found), PASSING)
    else:
        spreading = replace(supervision, examples=examples[~examples["alone"]])
        clustering, spreading = teach_glitches(draft.observation, clustering, spreading)
        firmness = spreading.firmness
    return _with_corrections(_Draft(draft.observation, clustering, replace(supervision, firmness=firmness)))


def _with_corrections(draft: _Draft) -> _Draft:
    """Move the glitches that go alone. One that was sent to F2 follows, if other examples have given F2 a name."""
    corrections = draft.supervision.examples[draft.supervision.examples["alone"]]
    found = draft.supervision.found
    cluster = draft.clustering.cluster.copy()
    gone = {name for name in set(corrections["label"]) & (set(found) - set(cluster)) if not is_named(name)}
    heirs = {name: pd.Series(cluster[found == name]).mode()[0] for name in gone}
    cluster[corrections["row"]] = renamed(corrections["label"], heirs)
    is_corrected = np.isin(np.arange(len(cluster)), corrections["row"])
    probability = np.where(is_corrected, 1.0, draft.clustering.probability)
    return replace(
        draft,
        clustering=replace(draft.clustering, cluster=cluster, probability=probability),
        supervision=replace(draft.supervision, firmness=np.where(is_corrected, EXAMPLE, draft.supervision.firmness)),
    )


def _cuts_of(draft: _Draft) -> Cuts:
    """A family that was found counts as named if most of its glitches bear a person's name, by examples too."""
    clustering = draft.clustering
    names = set(filter(is_named, set(clustering.cluster))) - {NOISE, UNKNOWN}
    share = pd.Series(clustering.cluster).isin(names).groupby(draft.supervision.found).mean()
    named = {*share.index[share > 0.5], *filter(is_named, share.index)}
    return Cuts(clustering.tree, clustering.component, draft.supervision.found, named)


def _steps_for(run: Run, families: int) -> int:
    counts = cuts(run)["families"]
    if not 1 <= families <= counts[0]:
        raise GlitchclustError(f"the run has {counts[0]} components, so it cannot be cut into {families} families")
    steps = int((counts - families).abs().idxmin())
    if counts[steps] != families:
        log.warning("named families are never merged, so the nearest cut has %d families", counts[steps])
    return steps
