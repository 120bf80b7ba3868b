"""Which transients are the glitches' own, and their fit. Times are in samples, and frequencies in cycles a sample."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glitchclust.subtraction.fitting import transients, wavelets
from glitchclust.subtraction.fitting.decomposition import decompose, with_chirps

NOTABLE = 7.0  # SNR that noise alone hardly ever gives a transient

_TRIGGER_ERROR = 0.04  # seconds
_COVER = 1.5  # widths of a wavelet
_PRESENT = 25.0  # energy at a trigger that shows the glitch to be there
_LOUD_PART = 0.25  # of the energy of a transient's loudest wavelet
_OTHER_PITCH = 0.7  # in log frequency
_LONGER = 2.0  # what outlasts the glitch by this factor only passes through its time
_FRINGE_PRICE, _FRINGE_REACH = 4.5, 5.0  # beside a glitch, a wavelet needs far less energy; squared distance
_TYPICAL_SNR = 40.0  # at which a prototype is decomposed
_INNER, _MERGER_BAND = 0.2, (30, 512)  # seconds from a glitch; Hz
_NOBODY = -1


@dataclass(frozen=True)
class Target:
    """A glitch of the run."""

    trigger: float
    peak: float
    frequency: float
    span: tuple[float, float]  # its window and its train
    family: np.ndarray  # the wavelets of its prototype, which peaks at 0
    chosen: bool  # if not, it is only kept from going with another


class Finding(NamedTuple):
    repeats: int  # further transients that went with the glitch
    other_snr: float  # of the loudest thing that stays within its span; NaN if there is none
    other_time: float
    chirp: bool  # whether one that ends within its span was fitted, and so stays in the shape of a template
    outer_snr: float  # of what went with it where a merger beside it would lie
    wavelets: np.ndarray  # all that went with it


def family_wavelets(prototype: np.ndarray, rate: int, frequency: float) -> np.ndarray:
    """The main wavelets of a prototype, without whatever else its members' windows held."""
    middle = len(prototype) // 2
    target = Target(middle, middle, frequency, (0, len(prototype)), wavelets.together([]), True)
    (finding,) = separate(_TYPICAL_SNR * prototype.astype(float), rate, [target])
    return wavelets.later(transients.main_part(finding.wavelets), -middle)


def separate(samples: np.ndarray, rate: int, targets: list[Target]) -> list[Finding]:
    """What belongs to each target in whitened samples. Nothing belongs to two."""
    triggers = np.array([target.trigger for target in targets if target.chosen])
    found, chirps, left = with_chirps(decompose(samples, rate), rate, triggers)
    anchors = np.array([_anchor(found, target, rate) for target in targets])
    groups, owners = _own_transients(found, targets, anchors, rate)
    bodies = [wavelets.together(_of(groups, owners == number)) for number in range(len(targets))]
    peaks, snrs = (np.array([measure(group) for group in groups]) for measure in (transients.peak, transients.snr))
    claimed, chosen = owners != _NOBODY, [number for number, target in enumerate(targets) if target.chosen]
    for number in chosen:
        target = targets[number]
        for place in np.flatnonzero((owners == _NOBODY) & (peaks >= target.span[0]) & (peaks <= target.span[1])):
            if _is_repeat(groups[place], bodies[number], wavelets.later(target.family, anchors[number])):
                owners[place] = number
    staying = ~np.isin(owners, chosen)
    kept = wavelets.together(_of(groups, staying))
    others = [*zip(snrs[staying], peaks[staying], strict=True), *((chirp.snr, chirp.end) for chirp in chirps)]
    findings = []
    for number, target in enumerate(targets):
        own = _of(groups, (owners == number) & target.chosen)
        # Where the family is long or the glitch faint, the prototype shows where more of it may hide in the noise.
        hidden = target.chosen and not (len(bodies[number]) and transients.is_pulse(bodies[number]))
        seeds = [*own, *[wavelets.later(target.family, anchors[number])] * hidden]
        fringes = [_take_fringe(left, seed, kept) for seed in seeds if len(seed)]
        beside = (other for other in others if other[0] > NOTABLE and target.span[0] <= other[1] <= target.span[1])
        repeats = np.count_nonzero((owners == number) & ~claimed & (snrs > NOTABLE))
        chirp = any(target.span[0] <= one.end <= target.span[1] for one in chirps)
        other_snr, other_time = max(beside, default=(np.nan, np.nan))
        outer = _outer_snr(wavelets.together(own), target.trigger, rate, len(samples))
        findings.append(Finding(int(repeats), other_snr, other_time, chirp, outer, wavelets.together(own + fringes)))
    return findings


def _of(groups: list[np.ndarray], which: np.ndarray) -> list[np.ndarray]:
    return [groups[place] for place in np.flatnonzero(which)]


def _outer_snr(own: np.ndarray, trigger: float, rate: int, length: int) -> float:
    """A merger that no fit could tell from the glitch still counts in this, so it is not removed in silence."""
    pitch = own["frequency"] * rate
    samples = wavelets.waveform(own[(pitch > _MERGER_BAND[0]) & (pitch < _MERGER_BAND[1])], length)
    return float(np.linalg.norm(samples[np.abs(np.arange(length) - trigger) > _INNER * rate]))


def _energy_at(found: np.ndarray, time: float, rate: int) -> np.ndarray:
    """Of each wavelet that covers this time; 0 for the rest."""
    return wavelets.energy(found) * (np.abs(found["time"] - time) < _COVER * found["width"] + _TRIGGER_ERROR * rate)


def _anchor(found: np.ndarray, target: Target, rate: int) -> float:
    """The trigger, unless nothing is there. The peak comes second, as it may be that of a louder neighbour."""
    times = (target.trigger, target.peak)
    return next((time for time in times if _energy_at(found, time, rate).max(initial=0) > _PRESENT), target.trigger)


def _own_transients(
    found: np.ndarray, targets: list[Target], anchors: np.ndarray, rate: int
) -> tuple[list[np.ndarray], np.ndarray]:
    """The transients, and for each the target at whose time it lies. One that targets share is parted among them."""
    if not len(found):
        return [], np.zeros(0, int)
    numbers, energy = transients.number_transients(found), wavelets.energy(found)
    loudest = np.zeros(len(found))
    np.maximum.at(loudest, numbers, energy)
    hearts: dict[int, int] = {}  # the wavelet that is most surely each target's
    for number, target in enumerate(targets):
        nearness = 1 / (1 + (np.log(found["frequency"] / target.frequency) / _OTHER_PITCH) ** 4)
        if (weights := _energy_at(found, anchors[number], rate) * nearness).any():
            hearts[number] = int(weights.argmax())
    owner = np.full(len(found), _NOBODY)
    for shared in np.unique(numbers[list(hearts.values())]):
        rivals = sorted((one for one in hearts if numbers[hearts[one]] == shared), key=lambda one: -targets[one].chosen)
        apart = wavelets.distance(found[numbers == shared], found[[hearts[one] for one in rivals]])
        owner[numbers == shared] = np.array(rivals)[apart.argmin(axis=1)]
    for number, heart in hearts.items():
        longest = _LONGER * transients.spread(found[numbers == numbers[heart]])
        covering = _energy_at(found, anchors[number], rate) > _LOUD_PART * loudest[numbers]
        for further in np.unique(numbers[covering & (owner == _NOBODY)]):
            if transients.spread(found[numbers == further]) < longest:
                owner[numbers == further] = number
    pairs, parted = np.unique(np.column_stack([numbers, owner]), axis=0, return_inverse=True)
    return [found[parted.ravel() == place] for place in range(len(pairs))], pairs[:, 1]


def _is_repeat(transient: np.ndarray, body: np.ndarray, family: np.ndarray) -> bool:
    models = [model for model in (body, family) if len(model)]
    if all(map(transients.is_pulse, models)):
        return any(transients.repeats_pulse(transient, model) for model in models)
    return transients.is_made_of(transient, wavelets.together([transients.main_part(body), family]))


def _take_fringe(left: np.ndarray, seeds: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Take out of `left` the faint wavelets that lie near the seeds, and nearer to them than to any that is `kept`."""
    first, stop = np.clip(wavelets.extent(seeds, 2 * wavelets.REACH), 0, len(left))
    widths = [int(width) for width in np.unique(np.outer(seeds["width"], [0.5, 1, 2])) if width >= 2]
    if first == stop:
        return seeds[:0]
    top = (seeds["frequency"] + 0.5 / seeds["width"]).max()
    near = wavelets.later(wavelets.loud_wavelets(left[first:stop], widths, _FRINGE_PRICE - 1, top), first)
    apart = wavelets.least_distance(near, seeds)
    near, apart = near[apart < _FRINGE_REACH], apart[apart < _FRINGE_REACH]
    near = near[apart < wavelets.least_distance(near, kept)]
    fringe = wavelets.pursue(near, np.full(len(near), _FRINGE_PRICE))
    left[first:stop] -= wavelets.waveform(fringe, stop - first, first)
    return fringe
