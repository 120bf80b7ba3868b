"""Whether a channel sees glitches for their loudness, whatever their family."""

import numpy as np

_FEWEST_LOUD = 5
_NEARLY_ALL = 0.75
_FAINT = 0.5  # of the SNR from which glitches are seen; a coupling that varies shows some of those between
_MANY_FAMILIES = 3
_FEWEST_COPIED = 20
_SAME_SNR = np.log(1.5)


def echo_snr(snr: np.ndarray, seen: np.ndarray, families: np.ndarray, family: int, leads: bool) -> float | None:
    """The SNR below which an echo would see next to nothing; None if the channel's sight of `family` is no echo.

    The arrays are (glitches,), of all families. `leads` says that the channel's triggers come before the glitches.
    """
    order = np.argsort(-snr, kind="stable")
    seen = seen[order]
    families = families[order]
    loud = int(np.argmax(np.cumsum(np.r_[0, seen - 0.5])))  # the step from seen to unseen that fits best
    if loud < _FEWEST_LOUD:
        return None
    # The louder, the surer: a witness may well miss the very loudest, but an echo does not.
    tops = loud >> np.arange(max((loud // _FEWEST_LOUD).bit_length() - 1, 1))
    if (np.cumsum(seen)[tops - 1] / tops).min() < _NEARLY_ALL:
        return None
    others = seen[:loud][families[:loud] != family]
    if len(others) and others.mean() < 0.5:
        return None
    # With few families to compare, only its blindness to most glitches tells an echo from a good witness.
    if len(np.unique(families[:loud][seen[:loud]])) < _MANY_FAMILIES and (leads or loud > len(snr) / 2):
        return None
    return _FAINT * float(snr[order[loud - 1]])


def copies_snr(snr: np.ndarray, channel_snr: np.ndarray) -> bool:
    """Whether a channel is the strain under another name: it sees nearly all glitches (n,), each at its own SNR.

    `channel_snr` is NaN for a glitch that it does not see.
    """
    seen = (channel_snr > 0) & (snr > 0)
    if seen.sum() < max(_NEARLY_ALL * len(snr), _FEWEST_COPIED):
        return False
    misfit = np.median(np.abs(np.log(channel_snr[seen] / snr[seen])))
    shuffled = np.median(np.abs(np.log(np.roll(channel_snr[seen], seen.sum() // 2) / snr[seen])))
    return bool(misfit < min(_SAME_SNR, shuffled * 2 / 3))
