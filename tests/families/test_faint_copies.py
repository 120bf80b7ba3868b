"""Faint copies of a waveform, from which noise has taken a part."""

import numpy as np
import pytest
from simulated_runs import by_snippet, cluster
from waveforms import measured, noisy, unit, wavelet

from glitchclust.families.faint_copies import faint_copies

MAIN = wavelet(150, 6)
WHOLE = unit(MAIN + 0.4 * np.roll(wavelet(420, 12), 100))
LOUD = np.geomspace(18, 120, 20)
FAINT = np.linspace(9, 12, 12)


def moves(*families, labels=None):
    """From each family that moves to its host, by their places. A family is its waveforms."""
    place = np.repeat(np.arange(len(families)), [len(one) for one in families])
    found = faint_copies(measured(noisy(np.vstack(families))), np.array(labels or range(len(families)))[place])
    return {place[one.rows[0]]: place[one.host[0]] for one in found}


def test_faint_copies_go_to_the_waveform_that_they_are_of():
    other = unit(wavelet(190, 6) + 0.4 * wavelet(60, 8))
    assert moves(np.outer(LOUD, other), np.outer(FAINT, WHOLE), np.outer(LOUD, WHOLE)) == {1: 2}


@pytest.mark.parametrize(
    ("faint", "loud"),
    [
        (np.outer(FAINT, wavelet(220, 6)), np.outer(LOUD, WHOLE)),
        (np.outer(3 * FAINT, MAIN), np.outer(3 * LOUD, WHOLE)),
        (np.outer(FAINT, WHOLE), np.outer(np.linspace(58, 62, 20), WHOLE)),
        (np.outer(FAINT, MAIN), LOUD[:, None] * [wavelet(pitch, 6) for pitch in np.linspace(110, 150, 20)]),
        (np.outer(FAINT, MAIN), np.outer(np.geomspace(8, 20, 20), WHOLE)),
    ],
    ids=["another shape", "too loud to have lost a part", "a source of one loudness", "a cloud", "hardly louder"],
)
def test_other_families_stay_apart(faint, loud):
    assert moves(faint, loud) == {}


def test_a_known_family_takes_faint_copies_but_is_never_given_away():
    families = np.outer(FAINT, WHOLE), np.outer(LOUD, WHOLE)
    assert moves(*families, labels=[0, -2]) == {0: 1}
    assert moves(*families, labels=[-2, 0]) == {}


def test_one_waveform_at_any_loudness_is_one_family():
    snr = np.r_[np.linspace(9, 11, 40), np.geomspace(25, 120, 40)]
    assert len(set(by_snippet(cluster(noisy(np.outer(snr, WHOLE)))))) == 1
