"""A finished run, as it is saved, loaded and drawn."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Generic, TypeVar, cast

import numpy as np
import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.neighbours import nearest
from glitchclust.base.records import NOISE, UNKNOWN
from glitchclust.config.sections import Config
from glitchclust.families.catalog import PASSING, STRAY, Catalog
from glitchclust.families.clustering import references_of
from glitchclust.families.digest import GLITCH_COLUMNS, digest
from glitchclust.families.lineage import Lineage, trace
from glitchclust.families.outcome import Clustering, Sampling
from glitchclust.families.parts import former_names, identity_of
from glitchclust.families.recent import Recent
from glitchclust.families.space import Space
from glitchclust.families.supervision import Supervision, outcomes
from glitchclust.forecast import Forecast, forecast
from glitchclust.grouping.known import Known
from glitchclust.grouping.tree import Tree
from glitchclust.observe.observed import Observation
from glitchclust.runs.coverage import coverage
from glitchclust.runs.judging import Verdict, judge
from glitchclust.runs.news import Families, news_rows, news_table
from glitchclust.runs.summary import described, html_paragraphs, html_table, remarks, titled
from glitchclust.runs.witnesses import Witnesses
from glitchclust.timing.recurrence import FEWEST, Recurrence, recurrence
from glitchclust.waveform.likelihood import Fit, aligned
from glitchclust.waveform.measure import Glitches
from glitchclust.waveform.prototypes import Prototype

if TYPE_CHECKING:
    from gwpy.timeseries import TimeSeries


_NOTEBOOK_COLUMNS = (
    *("name", "size", "share", "new", "looks_like", "kind"),
    *("snr", "peak_frequency", "bandwidth", "duration"),
)

Value = TypeVar("Value")


class _Of(Generic[Value]):
    """An attribute of one of a run's parts, read from the run under the same name."""

    def __init__(self, part: str) -> None:
        self._part = part

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, run: object, owner: type) -> Value:
        return cast(Value, self) if run is None else getattr(getattr(run, self._part), self._name)


@dataclass(frozen=True, repr=False)
class Run:
    """A run. The columns of its tables are listed in docs/outputs.md."""

    observation: Observation
    clustering: Clustering
    assignments: pd.DataFrame  # one row for each glitch
    clusters: pd.DataFrame  # largest first; absent catalogue families have size 0; `noise` last, if it has members
    features: pd.DataFrame  # one row for each glitch
    prototypes: dict[str, Prototype]  # of every cluster but noise
    delay: np.ndarray  # (glitches,) samples by which each glitch's peak lags its prototype's
    typicality: np.ndarray  # (glitches,) log density of its features within its family; low for the oddest
    witnesses: Witnesses | None = None  # None until auxiliary channels are searched
    lesson: Supervision | None = None  # None until examples are given; read them as `examples`
    traced: Lineage | None = None  # as edits or the store left it; read it as `lineage`

    config = _Of[Config]("observation")
    channel = _Of[str]("observation")
    detector = _Of[str]("observation")
    live = _Of[np.ndarray]("observation")
    has_times = _Of[bool]("observation")
    glitches = _Of[Glitches]("observation")
    triggers = _Of[pd.DataFrame]("observation")
    skipped = _Of[pd.DataFrame]("observation")
    episode = _Of[np.ndarray]("observation")
    cluster = _Of[np.ndarray]("clustering")
    probability = _Of[np.ndarray]("clustering")
    component = _Of[np.ndarray]("clustering")
    tree = _Of[Tree]("clustering")
    space = _Of[Space]("clustering")
    inherited = _Of[Catalog]("clustering")
    sampling = _Of[Sampling | None]("clustering")

    def __repr__(self) -> str:
        return f"<Run: {len(self.assignments)} glitches in {len(self.family_sizes)} families>"

    def _repr_html_(self) -> str:
        table = described(self.clusters, self.assignments).filter(_NOTEBOOK_COLUMNS)
        sentences = [*self.news["sentence"], *remarks(self.clusters)]
        return titled(repr(self).strip("<>"), html_table(table), html_paragraphs(sentences))

    @property
    def family_sizes(self) -> np.ndarray:
        """Of the families that have members in this run."""
        sizes = self.clusters["size"].to_numpy()
        return sizes[(sizes > 0) & self.clusters["name"].isin(self.prototypes).to_numpy()]

    @property
    def times(self) -> np.ndarray:
        """GPS times (glitches,); NaN for snippets that came without."""
        return self.glitches["gps_time"] if self.has_times else np.full(len(self.glitches), np.nan)

    @property
    def coverage(self) -> np.ndarray:
        """The segments (n, 2) over which rates are taken; none without times."""
        return coverage(self.live, self.times)

    @cached_property
    def lineage(self) -> Lineage:
        if self.traced:
            return self.traced
        seating = pd.factorize(self.cluster)[0]
        identity = identity_of(self.inherited.ancestors, self.live, self.times, self.glitches["snr"], seating)
        return trace(identity, self.inherited.parts, self.cluster, self.times, self.nearest_parts)

    @cached_property
    def past(self) -> pd.DataFrame:
        """By name, each family's lasting `number`, `total`, `first_seen`, `last_seen` and `formerly` in the series."""
        parts = self.lineage.parts
        past = parts.groupby("family").agg(
            number=("number", "first"),
            total=("size", "sum"),
            first_seen=("first_seen", "min"),
            last_seen=("last_seen", "max"),
        )
        past["formerly"] = former_names(parts["family"], parts["former"]).reindex(past.index, fill_value="")
        return past.reindex(pd.Index(list(self.prototypes), dtype=str, name="name"))

    @cached_property
    def recurrences(self) -> dict[str, Recurrence]:
        """The search for a period, for each family that could be tested."""
        sizes = self.clusters.set_index("name")["size"]
        large = [name for name in self.prototypes if sizes[name] >= FEWEST]
        tested = {name: recurrence(self.times[self.members(name)], self.live) for name in large}
        return {name: found for name, found in tested.items() if found}

    @cached_property
    def news(self) -> pd.DataFrame:
        """What has changed, against the runs before. docs/history.md lists the columns."""
        names = list(self.prototypes)
        looks_like = self.clusters.set_index("name").get("looks_like", {})
        families = Families(names, self.past["first_seen"].to_numpy(), [looks_like.get(name) for name in names])
        return news_table(news_rows(self._verdict, families))

    @cached_property
    def _verdict(self) -> Verdict:
        names = pd.Index(list(self.prototypes), object)
        glitches = {name: self.assignments[name].to_numpy() for name in GLITCH_COLUMNS}
        family = names.get_indexer(pd.Index(self.cluster, object))
        today = digest(list(names), family, self.times, glitches, self.coverage, self.observation.spectra)
        parts = self.lineage.parts
        before = self.inherited.recent.for_run(parts, names.get_indexer(pd.Index(parts["family"], object)), today)
        recurrences = {row: self.recurrences[name] for row, name in enumerate(names) if name in self.recurrences}
        return judge(before, today, recurrences, has_catalog=len(self.inherited.ancestors) > 0)

    @property
    def examples(self) -> pd.DataFrame:
        """A row for each example that was given, with what became of it. docs/families.md lists the columns."""
        return outcomes(self.lesson, self.cluster, self.probability, self.glitches["gps_time"])

    def nearest_parts(self, rows: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """For each of these glitches, which of these parts has the nearest reference; the first, if none has any."""
        owners = self.inherited.parts["id"].to_numpy()[self.inherited.part]
        if not len(candidates := np.flatnonzero(np.isin(owners, ids))):
            return np.full(len(rows), ids[0])
        references = self.space.embed(self.inherited.references.take(candidates)).coordinates
        own = self.space.embed(self.glitches.take(rows)).coordinates
        return owners[candidates][nearest(own, references, 1)[0][:, 0]]

    def recent(self) -> Recent:
        """The figures of the latest runs of the series, ending with this one."""
        return self._verdict.recent

    def catalog(self) -> Catalog:
        """What this run hands to the next."""
        return self._catalog

    @cached_property
    def densities(self) -> Known:
        """Of the families of `catalog`. They are kept, since a service classifies against one run again and again."""
        return references_of(self.space, self._catalog).learnt(self.space.likelihood)

    @cached_property
    def _catalog(self) -> Catalog:
        firmness = self.lesson.firmness if self.lesson else np.full(len(self.cluster), PASSING)
        # A family that is new, or that an edit made, has no other references.
        is_stray = self.clustering.is_stray & (firmness == PASSING) & np.isin(self.cluster, self.inherited.names)
        firmness = np.where(is_stray, STRAY, firmness)
        return self.inherited.updated(
            self.glitches, firmness, self.clustering.adoptions, self.prototypes, self.lineage, self.recent()
        )

    def members(self, name: str) -> np.ndarray:
        """The rows of `assignments` in one cluster."""
        if name not in self.prototypes and name not in (NOISE, UNKNOWN):
            raise GlitchclustError(f"there is no family {name!r}; the run has {', '.join(list(self.prototypes)[:30])}")
        return np.flatnonzero(self.cluster == name)

    def waveforms(self, rows: np.ndarray) -> np.ndarray:
        """Denoised waveforms (rows, samples) in units of the whitened noise; the middle sample is at gps_time."""
        return self.glitches.centred(np.asarray(rows, int))

    def aligned_waveforms(self, rows: np.ndarray) -> np.ndarray:
        """The same at unit norm, shifted and sign-corrected to lie on their family's prototype."""
        waveforms = self.waveforms(rows)
        waveforms /= np.linalg.norm(waveforms, axis=1, keepdims=True)
        return aligned(waveforms, Fit(self.assignments["sign"].to_numpy()[rows], self.delay[rows]))

    def prototype(self, name: str) -> "TimeSeries":
        """A family's whitened prototype, of unit norm, with its peak at time 0."""
        from glitchclust.runs.timeseries import centred_timeseries

        if name not in self.prototypes:
            raise GlitchclustError(f"there is no family {name!r}, so no prototype of it")
        return centred_timeseries(self.prototypes[name].waveform, self.glitches.sample_rate, name)

    def forecast(self, glitches: int) -> Forecast:
        """The families not yet seen that so many more triggers should bring."""
        return forecast(self.family_sizes, len(self.members(NOISE)), glitches, self.config.seed)


def members_of(run: Run, families: str | Iterable[str]) -> dict[str, np.ndarray]:
    """The rows of each named family."""
    return {name: run.members(name) for name in ([families] if isinstance(families, str) else families)}
