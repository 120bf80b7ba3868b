"""One channel against every family: which it sees, and whether as a witness or as an echo."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from glitchclust.base import intervals
from glitchclust.runs.witnesses import ECHO, WITNESS, Sighting
from glitchclust.timing import coincidence
from glitchclust.timing.coincidence import Trial, members_within, sees
from glitchclust.timing.echoes import echo_snr
from glitchclust.witnesses.channels import Channel
from glitchclust.witnesses.held_out import held_out_vetoes
from glitchclust.witnesses.targets import Family, Targets

_ECHO_WIDTH = 0.2  # seconds about a glitch in which its echo is sought, if its family has no window of its own
_FAINT_SHARE, _FAINT_P = 0.1, 1e-3  # what an echo must see of a family's faint members to be its witness as well
_LAG_BINS = 48
_SHOWN_WIDTHS = 3


@dataclass(frozen=True)
class Candidate:
    """A sighting, and the members behind it."""

    sighting: Sighting
    trial: Trial
    covered: np.ndarray  # (members,) whether the channel has data at each
    seen: np.ndarray  # (members,)


@dataclass(frozen=True)
class Judge:
    targets: Targets
    level: float  # at which a corrected p-value is significant
    tests: int  # by which each p-value is multiplied
    unsafe: dict[str, str]  # why each of these channels can only be an echo

    def sight(
        self, channel: Channel, among: dict[str, np.ndarray], earlier: dict[str, Candidate]
    ) -> dict[str, Candidate]:
        """The families that the channel sees, judged `among` some members of each, with those that it saw `earlier`."""
        found = {}
        for name in among.keys() - earlier:
            family, rows = self.targets.families[name], among[name]
            members = members_within(family.times[rows], family.bursts[rows], channel.known)
            if best := coincidence.best_trial(members, channel.triggers, self.level / self.tests):
                found[name] = coincidence.centred(members.times, channel.triggers, best[0]), best[1] * self.tests
        trials = {name: one.trial for name, one in earlier.items()} | {name: one[0] for name, one in found.items()}
        candidates = dict(earlier)
        for name, (trial, p_value) in found.items():
            echo = self.unsafe.get(channel.name) or _echo_note(self.targets, channel, name, trials)
            note = "" if among[name].all() else "stands out among the members that the other witnesses miss"
            verdict = (ECHO, echo) if echo else (WITNESS, note)
            family = self.targets.families[name]
            choose = partial(self._chosen, family, channel, among[name])
            held_out = None if echo else held_out_vetoes(channel, family.times, choose)
            candidates[name] = _candidate(family, channel, trial, p_value, *verdict, held_out)
        return candidates

    def _chosen(self, family: Family, channel: Channel, among: np.ndarray, training: np.ndarray) -> Trial | None:
        rows = among & training
        members = members_within(family.times[rows], family.bursts[rows], channel.known)
        best = coincidence.best_trial(members, channel.triggers, self.level / self.tests)
        return best and coincidence.centred(members.times, channel.triggers, best[0])


def _echo_note(targets: Targets, channel: Channel, name: str, trials: dict[str, Trial]) -> str:
    """Why the channel only echoes this family; "" if it does not, or if the glitches' SNR is unknown."""
    if "snr" not in targets.features:
        return ""
    snr, trial, family = targets.features["snr"].to_numpy(float), trials[name], targets.families[name]
    seen = sees(targets.times, channel.triggers, Trial(trial.threshold, 0, _ECHO_WIDTH))
    numbers = np.zeros(len(seen), int)
    for number, (other, its) in enumerate(targets.families.items()):
        numbers[its.rows] = number
        if own := trials.get(other):
            seen[its.rows] |= sees(its.times, channel.triggers, Trial(trial.threshold, own.lag, own.width))
    rows = intervals.contains(channel.known, targets.times) & np.isfinite(snr)
    leads = trial.lag + trial.width / 2 < -_ECHO_WIDTH / 2
    faint_snr = echo_snr(snr[rows], seen[rows], numbers[rows], numbers[family.rows[0]], leads)
    if faint_snr is None:
        return ""
    is_faint = snr[family.rows] < faint_snr
    faint = members_within(family.times[is_faint], family.bursts[is_faint], channel.known)
    if coincidence.shift_test(faint, channel.triggers, trial) < _FAINT_P:
        share = sees(faint.times, channel.triggers, trial).mean()
        if share - coincidence.chance_share(faint, channel.triggers, trial) >= _FAINT_SHARE:
            return ""
    return "sees the loud glitches, whatever their family"


def _candidate(
    family: Family, channel: Channel, trial: Trial, p_value: float, verdict: str, note: str, held_out: np.ndarray | None
) -> Candidate:
    members = members_within(family.times, family.bursts, channel.known)
    covered, seen = np.zeros((2, len(family.rows)), bool)
    covered[members.rows], seen[members.rows] = True, sees(members.times, channel.triggers, trial)
    loud = channel.triggers.above(trial.threshold)
    vetoes = intervals.intersect(coincidence.veto_segments(channel.triggers, trial), channel.known)
    dead_time = float(np.diff(vetoes).sum())
    edges = trial.lag + _SHOWN_WIDTHS * trial.width * np.linspace(-1, 1, _LAG_BINS + 1)
    glitch, lags = coincidence.pairs_within(members.times, loud, edges[0], edges[-1])
    cells = np.unique(glitch * _LAG_BINS + np.digitize(lags, edges[1:-1]))
    sighting = Sighting(
        verdict=verdict,
        lag=trial.lag,
        window=float(trial.width),
        snr_threshold=float(trial.threshold or np.floor(channel.triggers.snr.min() * 100) / 100),
        p_value=p_value,
        seen=int(seen.sum()),
        covered=len(members.rows),
        chance_share=coincidence.chance_share(members, channel.triggers, trial),
        dead_time=dead_time,
        dead_share=dead_time / float(np.diff(channel.known).sum()),
        note=note,
        lag_edges=edges,
        lag_counts=np.bincount(cells % _LAG_BINS, minlength=_LAG_BINS),
        vetoes=vetoes if verdict == WITNESS else vetoes[:0],
        known=channel.known,
        held_out=held_out,
    )
    return Candidate(sighting, trial, covered, seen)
