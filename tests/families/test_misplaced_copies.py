"""Copies of a waveform that the features have put in another family."""

import numpy as np
import pytest
from simulated_runs import by_snippet, cluster
from waveforms import measured, noisy, unit, wavelet

from glitchclust.families.misplaced_copies import misplaced_copies

MAIN = wavelet(150, 6)
WHOLE = unit(MAIN + 0.4 * np.roll(wavelet(420, 12), 100))
OTHER = unit(wavelet(190, 6) + 0.4 * wavelet(60, 8))
LOUD = np.geomspace(18, 120, 20)
FAINT = np.linspace(9, 12, 12)


def proposed(*families, labels=None):
    """The offshoots, and each glitch's place among the families. A family is its waveforms, and all are linked."""
    place = np.repeat(np.arange(len(families)), [len(one) for one in families])
    neighbours = np.tile(np.unique(place, return_index=True)[1], (len(place), 1))
    family = np.array(labels or range(len(families)))[place]
    return misplaced_copies(measured(noisy(np.vstack(families))), neighbours, family), place


def moves(*families, labels=None):
    """From each family that gives members to a host, by their places."""
    found, place = proposed(*families, labels=labels)
    return {place[one.rows[0]]: place[one.host[0]] for one in found}


def hosts(*families):
    """The place of the family that each glitch ends in."""
    found, place = proposed(*families)
    ends = place.copy()
    for one in found:
        if one.probability > 0.5:
            ends[one.rows] = place[one.host[0]]
    return ends.tolist()


def test_faint_copies_go_to_the_waveform_that_they_are_of():
    assert moves(np.outer(LOUD, OTHER), np.outer(FAINT, WHOLE), np.outer(LOUD, WHOLE)) == {1: 2}


def test_a_family_of_faint_copies_of_two_waveforms_is_dealt_out():
    faint = np.r_[np.outer(FAINT, WHOLE), np.outer(FAINT, OTHER)]
    assert hosts(np.outer(LOUD, WHOLE), np.outer(LOUD, OTHER), faint)[40:] == [0] * 12 + [1] * 12


@pytest.mark.parametrize("snr", [10, 30, 300], ids=["faint", "usual", "the loudest there"])
def test_one_copy_in_the_wrong_family_goes_back_alone(snr):
    mixed = np.r_[np.outer(LOUD, WHOLE), [snr * OTHER]]
    assert hosts(mixed, np.outer(LOUD, OTHER)) == [0] * 20 + [1] * 21


def test_the_end_of_a_cloud_takes_none_of_it_though_the_loudest_are_alike():
    cloud = np.linspace(30, 18, 24)[:, None] * [wavelet(pitch, 6) for pitch in np.linspace(200, 290, 24)]
    core = np.outer(np.geomspace(40, 200, 10), MAIN)
    assert moves(np.r_[core, cloud], np.outer(LOUD, wavelet(300, 6))) == {}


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
    mixed = np.r_[np.outer(LOUD, WHOLE), [30 * OTHER]]
    assert moves(mixed, np.outer(LOUD, OTHER), labels=[-2, 0]) == {}


def test_one_waveform_at_any_loudness_is_one_family():
    snr = np.r_[np.linspace(9, 11, 40), np.geomspace(25, 120, 40)]
    assert len(set(by_snippet(cluster(noisy(np.outer(snr, WHOLE)))))) == 1
