"""Every channel's triggers against every family, with the p-values corrected for all that was tried."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from glitchclust.base import intervals
from glitchclust.base.progress import progress_bar
from glitchclust.inputs.auxiliary.spool import Spool
from glitchclust.runs.witness_searches import CAUSE_COLUMNS, WITNESS, AuxSearch, Coincidence
from glitchclust.runs.witnesses import Veto
from glitchclust.timing import coincidence
from glitchclust.timing.coincidence import Trial, members_within, sees
from glitchclust.witnesses.causes import Sight, find_causes
from glitchclust.witnesses.channel_log import ChannelLog
from glitchclust.witnesses.channels import Channel
from glitchclust.witnesses.echoes import echo_by_behaviour, echoes_by_name
from glitchclust.witnesses.targets import LEVEL, Family, Targets

log = logging.getLogger(__name__)

_ROUNDS = 2
_FOLDS = 5
_BLOCKS = 8 * _FOLDS  # dealt to the folds in turn, so that each fold has all kinds of weather
_LAG_BINS = 48
_SHOWN_WIDTHS = 3
_SECOND_ROUND = "stands out among the members that the other witnesses miss"


def search_aux(targets: Targets, channels: Iterable[Channel], unsafe: list[str], channel_log: ChannelLog) -> AuxSearch:
    """A second round looks among the members that the first's witnesses miss, where a weak witness shows better."""
    if "snr" not in targets.features:
        log.warning("the glitches have no SNR, so only the channels listed as unsafe can be marked as echoes")
    with Spool[Channel]() as spool:
        with progress_bar("reading channels", 0) as bar:
            for channel in channels:
                spool.add(channel.name, channel)
                bar.update()
        table = channel_log.table("auxiliary channel")
        tests = _ROUNDS * len(spool.channels) * len(targets.families)
        test = _Test(targets, tests, echoes_by_name(spool.channels, unsafe, targets.channel))
        sights: dict[str, list[Sight]] = {name: [] for name in spool.channels}
        among = {name: np.ones(len(family.rows), bool) for name, family in targets.families.items()}
        with progress_bar("testing channels", _ROUNDS * len(sights)) as bar:
            for _ in range(_ROUNDS):
                for name, own in sights.items():
                    own += test.new_sights(spool.parts(name)[0], among, own)
                    bar.update()
                witnesses = _witnesses_by_family(sights.values())
                among = {name: ~np.any([sight.seen for sight in own], axis=0) for name, own in witnesses.items()}
    causes = [
        row
        for name, family in targets.families.items()
        for row in find_causes(witnesses.get(name, []), targets.features.iloc[family.rows], family.bursts)
    ]
    found = [sight.coincidence for own in sights.values() for sight in own]
    return AuxSearch(targets.members, table, found, pd.DataFrame(causes, columns=CAUSE_COLUMNS))


def _witnesses_by_family(sights: Iterable[list[Sight]]) -> dict[str, list[Sight]]:
    """The strongest first."""
    witnesses: dict[str, list[Sight]] = {}
    for sight in sorted((sight for own in sights for sight in own), key=lambda sight: sight.coincidence.rank):
        if sight.coincidence.verdict == WITNESS:
            witnesses.setdefault(sight.coincidence.family, []).append(sight)
    return witnesses


@dataclass(frozen=True)
class _Test:
    targets: Targets
    tests: int  # by which each p-value is multiplied
    echoes: dict[str, str]  # why each of these channels can only be an echo

    def new_sights(self, channel: Channel, among: dict[str, np.ndarray], earlier: list[Sight]) -> list[Sight]:
        """Of the families that the channel did not see `earlier`, each judged `among` some of its members."""
        trials = {sight.coincidence.family: sight.trial for sight in earlier}
        p_values = {}
        for name, rows in among.items():
            if name not in trials and (best := self._best(self.targets.families[name], rows, channel)):
                trials[name], p_values[name] = best
        sights = []
        for name, p_value in p_values.items():
            family = self.targets.families[name]
            echo = self.echoes.get(channel.name) or echo_by_behaviour(self.targets, channel, name, trials)
            held_out = None if echo else self._held_out(family, among[name], channel)
            note = "" if among[name].all() else _SECOND_ROUND
            sight = _sight(family, channel, trials[name], p_value, held_out, note)
            sights.append(sight._replace(coincidence=sight.coincidence.as_echo(echo)) if echo else sight)
        return sights

    def _best(self, family: Family, among: np.ndarray, channel: Channel) -> tuple[Trial, float] | None:
        """The trial and its p-value, if that is significant."""
        members = members_within(family.times[among], family.bursts[among], channel.known)
        best = coincidence.best_trial(members, channel.triggers, LEVEL / self.tests)
        return best and (coincidence.centred(members.times, channel.triggers, best[0]), best[1] * self.tests)

    def _held_out(self, family: Family, among: np.ndarray, channel: Channel) -> np.ndarray:
        """The segments vetoed when each fold of the time is judged by the others. If they find nothing, none is."""
        # Each block has as many members, and ends halfway between two, far from either's window.
        middles = np.r_[-np.inf, (family.times[:-1] + family.times[1:]) / 2, np.inf]
        edges = np.unique(middles[np.linspace(0, len(family.times), _BLOCKS + 1).astype(int)])
        blocks = np.column_stack([edges[:-1], edges[1:]])
        vetoes = [np.zeros((0, 2))]
        for fold in range(_FOLDS):
            own = blocks[fold::_FOLDS]
            if best := self._best(family, among & ~intervals.contains(own, family.times), channel):
                vetoes.append(intervals.intersect(coincidence.veto_segments(channel.triggers, best[0]), own))
        return intervals.intersect(np.vstack(vetoes), channel.known)


def _sight(
    family: Family, channel: Channel, trial: Trial, p_value: float, held_out: np.ndarray | None, note: str
) -> Sight:
    members = members_within(family.times, family.bursts, channel.known)
    covered = intervals.contains(channel.known, family.times)
    seen = covered & sees(family.times, channel.triggers, trial)
    vetoes = intervals.intersect(coincidence.veto_segments(channel.triggers, trial), channel.known)
    dead_time = float(np.diff(vetoes).sum())
    figures = Veto(vetoes, channel.known, held_out).held_out_figures(family.times)
    edges = trial.lag + _SHOWN_WIDTHS * trial.width * np.linspace(-1, 1, _LAG_BINS + 1)
    glitch, lags = coincidence.lags_within(members.times, channel.triggers.above(trial.threshold), edges[0], edges[-1])
    cells = np.unique(glitch * _LAG_BINS + np.digitize(lags, edges[1:-1]))
    found = Coincidence(
        family=family.name,
        channel=channel.name,
        rows=family.source_rows[seen],
        verdict=WITNESS,
        lag=trial.lag,
        window=float(trial.width),
        snr_threshold=float(trial.threshold or np.floor(channel.triggers.snr.min() * 100) / 100),
        p_value=p_value,
        seen=int(seen.sum()),
        covered=len(members.rows),
        chance_share=coincidence.chance_share(members, channel.triggers, trial),
        dead_time=dead_time,
        dead_share=dead_time / float(np.diff(channel.known).sum()),
        held_out_efficiency=figures.efficiency,
        held_out_dead_share=figures.dead_share,
        note=note,
        lag_edges=edges,
        lag_counts=np.bincount(cells % _LAG_BINS, minlength=_LAG_BINS),
        vetoes=vetoes,
        known=channel.known,
        held_out=held_out,
    )
    return Sight(found, trial, covered, seen)
