"""Why a channel only repeats the strain, and so must not be used to veto."""

from collections.abc import Iterable

import numpy as np

from glitchclust.base import intervals
from glitchclust.inputs.auxiliary.names import ChannelSet
from glitchclust.timing import coincidence
from glitchclust.timing.coincidence import Trial, members_within, sees
from glitchclust.timing.echoes import copies_snr, echo_snr
from glitchclust.witnesses.channels import Channel
from glitchclust.witnesses.targets import Targets

# The calibrated strain of each detector, and the signals of the arms' difference that it is made from.
_STRAIN = (
    *("*[-_]STRAIN", "*[-_]STRAIN_*", "STRAIN", "HREC_HOFT*", "HREC_*HZ", "H_*HZ", "DER_DATA_H*"),
    *("CAL-DELTAL_*", "*[-_]DARM", "*[-_]DARM_*"),
)
_WIDTH = 0.2  # seconds about a glitch in which its echo is sought, if its family has no window of its own
_FAINT_SHARE = 0.1  # what an echo must see of a family's faint members to be its witness as well
_FAINT_P = 1e-3


def echoes_by_name(channels: Iterable[str], unsafe: list[str], strain: str) -> dict[str, str]:
    """The reason for each channel whose name makes it an echo. `strain` is the run's own channel, or ""."""
    listed = ChannelSet(unsafe)
    strains = ChannelSet([*_STRAIN, strain])
    reasons = {name: "is the strain" for name in channels if name in strains}
    return reasons | {name: "listed as unsafe" for name in channels if name in listed}


def echo_by_behaviour(targets: Targets, channel: Channel, name: str, trials: dict[str, Trial]) -> str:
    """Why the channel only echoes this family; "" if it does not, or if the glitches' SNR is unknown.

    `trials` are those at which it sees each family.
    """
    if "snr" not in targets.features:
        return ""
    snr = targets.features["snr"].to_numpy(float)
    rows = intervals.contains(channel.known, targets.times) & np.isfinite(snr)
    trial = trials[name]
    leads = trial.lag + trial.width / 2 < -_WIDTH / 2
    if abs(trial.lag) < _WIDTH / 2 and copies_snr(snr[rows], _loudest_near(targets.times[rows], channel)):
        return "sees nearly every glitch, at the glitch's own SNR"
    seen = sees(targets.times, channel.triggers, Trial(trial.threshold, 0, _WIDTH))
    numbers = np.zeros(len(seen), int)
    for number, (other, its) in enumerate(targets.families.items()):
        numbers[its.rows] = number
        if own := trials.get(other):
            seen[its.rows] |= sees(its.times, channel.triggers, Trial(trial.threshold, own.lag, own.width))
    family = targets.families[name]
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


def _loudest_near(times: np.ndarray, channel: Channel) -> np.ndarray:
    """The SNR of the channel's loudest trigger at each of the times; NaN where it has none."""
    glitch, trigger = coincidence.pairs_within(times, channel.triggers.times, -_WIDTH / 2, _WIDTH / 2)
    loudest = np.full(len(times), np.nan)
    np.fmax.at(loudest, glitch, channel.triggers.snr[trigger])
    return loudest
