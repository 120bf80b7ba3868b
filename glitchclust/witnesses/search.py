"""Every channel against every family, with the p-values corrected for all that was tried."""

import logging
import pickle
import tempfile

import numpy as np
import pandas as pd

from glitchclust.base.files import Paths, listing
from glitchclust.base.progress import progress_bar
from glitchclust.inputs.auxiliary.archive import Archive
from glitchclust.inputs.auxiliary.names import matching
from glitchclust.runs.witnesses import (
    CHANNEL_COLUMNS,
    TREND,
    TREND_COLUMNS,
    TRIGGERS,
    WITNESS,
    FamilyFindings,
    Witnesses,
)
from glitchclust.witnesses.causes import find_causes
from glitchclust.witnesses.channels import Ledger, read_channel
from glitchclust.witnesses.sightings import Candidate, Judge
from glitchclust.witnesses.targets import Targets
from glitchclust.witnesses.trends import relate_trends

log = logging.getLogger(__name__)

LEVEL = 0.05  # the chance of any false witness in a search; likewise of any false trend

_ROUNDS = 2
_STRAIN = ("*CALIB_STRAIN*", "*GWOSC*STRAIN*", "*LOSC_STRAIN*", "HREC_HOFT*")

_Candidates = dict[str, dict[str, Candidate]]  # by channel, then by family


def search(targets: Targets, aux: Paths, trends: Paths, unsafe: list[str]) -> Witnesses:
    """`unsafe` are names or globs. Either of `aux` and `trends` may be empty."""
    ledger, slow_ledger = Ledger(TRIGGERS), Ledger(TREND)
    candidates, related = {}, {}
    if trends:  # first, as it is the quicker to fail
        related = relate_trends(targets, trends, LEVEL, slow_ledger)
        slow_ledger.check_any_used("slow channel")
    if aux:
        candidates = _candidates(targets, aux, unsafe, ledger)
        ledger.check_any_used("auxiliary channel")
    families = {}
    for name, family in targets.families.items():
        ranked = _of_family(candidates, name)
        families[name] = FamilyFindings(
            sightings={channel: found.sighting for channel, found in ranked.items()},
            causes=find_causes(_witnesses(ranked), targets.features.iloc[family.rows], family.bursts),
            trends=related.get(name, pd.DataFrame(columns=TREND_COLUMNS)),
        )
    return Witnesses(families, pd.DataFrame(ledger.rows() + slow_ledger.rows(), columns=CHANNEL_COLUMNS))


def _candidates(targets: Targets, aux: Paths, unsafe: list[str], ledger: Ledger) -> _Candidates:
    """A second round looks among the members that the first's witnesses miss, where a weak witness shows better."""
    archive = Archive(aux, (targets.live[0, 0], targets.live[-1, 1]), ledger.complain)
    names = archive.channels
    if "snr" not in targets.features:
        log.warning("the glitches have no SNR, so only the channels listed as unsafe can be marked as echoes")
    tests = _ROUNDS * len(names) * len(targets.families)
    judge = Judge(targets, LEVEL, tests, _unsafe_reasons(names, unsafe, targets.channel))
    everyone = {name: np.ones(len(family.rows), bool) for name, family in targets.families.items()}
    found: _Candidates = {}
    # The triggers wait on disk, so that memory holds one channel at a time and no file is read or searched twice.
    with tempfile.TemporaryFile() as spool, progress_bar("channels", _ROUNDS * len(names)) as bar:
        for name in names:
            if channel := read_channel(archive, name, targets.live, ledger):
                found[name] = judge.sight(channel, everyone, {})
                pickle.dump(channel, spool)
            bar.update()
        spool.seek(0)
        missed = {}
        for name in targets.families:
            if witnesses := _witnesses(_of_family(found, name)):
                missed[name] = ~np.any([witness.seen for witness in witnesses.values()], axis=0)
        for name in found:
            found[name] = judge.sight(pickle.load(spool), missed, found[name])
            bar.update()
    return found


def _of_family(found: _Candidates, family: str) -> dict[str, Candidate]:
    """By channel: witnesses, strongest first, then echoes."""
    own = {channel: families[family] for channel, families in found.items() if family in families}
    return dict(sorted(own.items(), key=lambda item: _rank(item[1])))


def _witnesses(candidates: dict[str, Candidate]) -> dict[str, Candidate]:
    return {channel: found for channel, found in candidates.items() if found.sighting.verdict == WITNESS}


def _unsafe_reasons(channels: list[str], unsafe: list[str], strain: str) -> dict[str, str]:
    listed = {pattern: matching(channels, pattern) for pattern in unsafe}
    if absent := [pattern for pattern, names in listed.items() if not names]:
        log.warning("listed as unsafe, but not among the channels: %s", listing(absent, 5))
    reasons = {name: "is the strain" for pattern in (*_STRAIN, strain) for name in matching(channels, pattern)}
    return reasons | {name: "listed as unsafe" for names in listed.values() for name in names}


def _rank(candidate: Candidate) -> tuple[bool, float, float]:
    sighting = candidate.sighting
    return sighting.verdict != WITNESS, sighting.p_value, -sighting.share
