"""Which transients are the glitches' own, and their fit. Times are in samples, and frequencies in cycles a sample."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from glitchclust.subtraction.fitting import transients, wavelets
from glitchclust.subtraction.fitting.chirps import Chirp, find_chirps, is_one_pulse
from glitchclust.subtraction.fitting.decomposition import Decomposition, Gain, decompose

NOTABLE = 7.0  # SNR that noise alone hardly ever gives a transient

_TRIGGER_ERROR = 0.04  # seconds
_COVER = 1.5  # widths of a wavelet
_PRESENT = 25.0  # energy at a trigger that shows the glitch to be there
_LOUD_PART = 0.25  # of the energy of a transient's loudest wavelet
_OTHER_PITCH = 0.7  # in log frequency
_LONGER = 2.0  # what outlasts the glitch by this factor only passes through its time
_FRINGE_PENALTY = 4.5  # beside a glitch, a wavelet needs far less energy
_FRINGE_REACH = 5.0  # squared distance
_TYPICAL_SNR = 40.0  # at which a prototype is decomposed
_INNER = 0.2  # seconds from a glitch
_MERGER_BAND = 30, 512  # Hz
_HARM = 0.1  # share of a chirp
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
    is_chirp: bool = False  # a merger explains it best; if it is chosen all the same, that chirp is not sought
    was_screened: bool = True  # on its data; if not, a faint chirp may pass for a pulse
    least_snr: float = 0.0  # with less, it stays though it is chosen

    def spans(self, times: Any) -> Any:
        return (self.span[0] <= times) & (times <= self.span[1])


class Finding(NamedTuple):
    wavelets: np.ndarray  # all that went with the glitch
    repeats: int  # further transients among them
    other_snr: float  # of the loudest thing that stays within its span; NaN if there is none
    other_time: float
    chirp: bool  # whether one that ends within its span was fitted, and so stays in the shape of a template
    doubt: bool  # whether one that went with it explains the data about as well
    outer_snr: float  # of what went with it where a merger beside it would lie


def family_wavelets(prototype: np.ndarray, rate: int, frequency: float) -> np.ndarray:
    """The main wavelets of a prototype, without whatever else its members' windows held."""
    middle = len(prototype) // 2
    target = Target(middle, middle, frequency, (0, len(prototype)), wavelets.together([]), True)
    (finding,) = _findings(decompose(_TYPICAL_SNR * prototype.astype(float), rate), [], rate, [target])
    return wavelets.later(transients.main_part(finding.wavelets), -middle)


def separate(samples: np.ndarray, rate: int, gain: Gain, targets: list[Target]) -> list[Finding]:
    """What belongs to each target in whitened samples. Nothing belongs to two, and no chirp to any."""
    parts = decompose(samples, rate)
    going = np.array([time for one in targets if one.chosen and one.is_chirp for time in (one.trigger, one.peak)])
    is_plain = all(target.was_screened for target in targets) and is_one_pulse(samples, parts.wavelets, rate, gain)
    chirps = [] if is_plain else find_chirps(samples, rate, gain, going)
    if staying := [chirp.samples for chirp in chirps if chirp.stays]:
        parts = decompose(samples - sum(staying), rate)
    return _findings(parts, chirps, rate, targets)


def _findings(parts: Decomposition, chirps: list[Chirp], rate: int, targets: list[Target]) -> list[Finding]:
    anchors = np.array([_anchor(parts.wavelets, target, rate) for target in targets])
    groups, owners = _own_transients(parts.wavelets, targets, anchors, rate)
    bodies = [wavelets.together(_of(groups, owners == number)) for number in range(len(targets))]
    families = [wavelets.later(target.family, anchor) for target, anchor in zip(targets, anchors, strict=True)]
    peaks = np.array([transients.peak(group) for group in groups])
    snrs = np.array([transients.snr(group) for group in groups])
    is_further = owners == _NOBODY
    chosen = [
        number
        for number, target in enumerate(targets)
        if target.chosen and transients.snr(bodies[number]) >= target.least_snr
    ]
    for number in chosen:
        is_repeat = _repeat_test(bodies[number], families[number])
        for place in np.flatnonzero((owners == _NOBODY) & targets[number].spans(peaks)):
            if is_repeat(groups[place]):
                owners[place] = number
    stays = ~np.isin(owners, chosen)
    kept = wavelets.together(_of(groups, stays))
    others = [
        *zip(snrs[stays], peaks[stays], strict=True),
        *((float(np.linalg.norm(chirp.samples)), chirp.end) for chirp in chirps if chirp.stays),
    ]
    left = parts.left.copy()
    findings = []
    for number, target in enumerate(targets):
        own = _of(groups, (owners == number) & ~stays)
        # Where the family is long or the glitch faint, the prototype shows where more of it may hide in the noise.
        is_plain = len(bodies[number]) and transients.is_pulse(bodies[number])
        seeds = [*own, families[number]] if number in chosen and not is_plain else own
        taken = wavelets.together(own + [_take_fringe(left, seed, kept) for seed in seeds if len(seed)])
        beside = (other for other in others if other[0] > NOTABLE and target.spans(other[1]))
        other_snr, other_time = max(beside, default=(np.nan, np.nan))
        finding = Finding(
            wavelets=taken,
            repeats=int(np.count_nonzero((owners == number) & is_further & (snrs > NOTABLE))),
            other_snr=other_snr,
            other_time=other_time,
            chirp=any(chirp.stays and target.spans(chirp.end) for chirp in chirps),
            doubt=any(not chirp.stays and _takes_from(taken, chirp.samples) for chirp in chirps),
            outer_snr=_outer_snr(wavelets.together(own), target.trigger, rate, len(left)),
        )
        findings.append(finding)
    return findings


def _takes_from(taken: np.ndarray, chirp: np.ndarray) -> bool:
    return bool(abs(wavelets.waveform(taken, len(chirp)) @ chirp) > _HARM * (chirp @ chirp))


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
    numbers = transients.number_transients(found)
    loudest = np.zeros(len(found))
    np.maximum.at(loudest, numbers, wavelets.energy(found))
    cores: dict[int, int] = {}  # the wavelet that is most surely each target's
    for number, target in enumerate(targets):
        nearness = 1 / (1 + (np.log(found["frequency"] / target.frequency) / _OTHER_PITCH) ** 4)
        if (weights := _energy_at(found, anchors[number], rate) * nearness).any():
            cores[number] = int(weights.argmax())
    owner = np.full(len(found), _NOBODY)
    for shared in np.unique(numbers[list(cores.values())]):
        rivals = sorted((one for one in cores if numbers[cores[one]] == shared), key=lambda one: -targets[one].chosen)
        apart = wavelets.distance(found[numbers == shared], found[[cores[one] for one in rivals]])
        owner[numbers == shared] = np.array(rivals)[apart.argmin(axis=1)]
    for number, core in cores.items():
        longest = _LONGER * transients.spread(found[numbers == numbers[core]])
        covering = _energy_at(found, anchors[number], rate) > _LOUD_PART * loudest[numbers]
        for further in np.unique(numbers[covering & (owner == _NOBODY)]):
            if transients.spread(found[numbers == further]) < longest:
                owner[numbers == further] = number
    pairs, parted = np.unique(np.column_stack([numbers, owner]), axis=0, return_inverse=True)
    return [found[parted.ravel() == place] for place in range(len(pairs))], pairs[:, 1]


def _repeat_test(body: np.ndarray, family: np.ndarray) -> Callable[[np.ndarray], bool]:
    models = [model for model in (body, family) if len(model)]
    if all(map(transients.is_pulse, models)):
        return lambda transient: any(transients.repeats_pulse(transient, model) for model in models)
    return partial(transients.is_made_of, known=wavelets.together([transients.main_part(body), family]))


def _take_fringe(left: np.ndarray, seeds: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Take out of `left` the faint wavelets that lie near the seeds, and nearer to them than to any that is `kept`."""
    first, stop = np.clip(wavelets.extent(seeds, 2 * wavelets.REACH), 0, len(left))
    widths = [int(width) for width in np.unique(np.outer(seeds["width"], [0.5, 1, 2])) if width >= 2]
    if first == stop:
        return seeds[:0]
    top = (seeds["frequency"] + 0.5 / seeds["width"]).max()
    near = wavelets.later(wavelets.loud_wavelets(left[first:stop], widths, _FRINGE_PENALTY - 1, top), first)
    apart = wavelets.least_distance(near, seeds)
    is_near = apart < _FRINGE_REACH
    near = near[is_near]
    near = near[apart[is_near] < wavelets.least_distance(near, kept)]
    fringe = wavelets.pursue(near, np.full(len(near), _FRINGE_PENALTY))
    left[first:stop] -= wavelets.waveform(fringe, stop - first, first)
    return fringe
