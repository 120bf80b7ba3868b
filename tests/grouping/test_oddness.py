import numpy as np
import pytest
from clouds import in_a_row

from glitchclust.base.neighbours import nearest_others
from glitchclust.grouping.labels import NO_SIGNAL, known_label
from glitchclust.grouping.oddness import chance_of_belonging, local_support, oddness, strays

KNOWN = np.full(200, known_label(0))
REFERENCES = in_a_row(np.zeros(200), d=12, seed=1).coordinates


def at(*places):
    return in_a_row(np.r_[places], d=12).coordinates


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_members_are_about_1_on_any_scale_and_an_outsider_far_more(scale):
    odd = oddness(scale * at(np.zeros(100), 30), scale * REFERENCES)
    assert np.median(odd[:100]) == pytest.approx(1, abs=0.1)
    assert odd[100] > 5


@pytest.mark.parametrize("intruders", [1, 3])
def test_intruders_do_not_vouch_for_each_other(intruders):
    points = at(np.zeros(200), [30] * intruders)
    chance = chance_of_belonging(points, np.zeros(len(points), int), REFERENCES[:0], KNOWN[:0])
    assert chance[:200].min() > 0.9
    assert chance[200:].max() < 0.05


def test_a_known_family_s_references_judge_its_only_member():
    for place, expected in (0, 1), (30, 0):
        assert chance_of_belonging(at(place), KNOWN[:1], REFERENCES, KNOWN) == pytest.approx([expected], abs=0.05)


def test_noise_and_a_family_of_one_lose_no_probability():
    family = np.r_[np.full(51, NO_SIGNAL), 0]
    assert chance_of_belonging(at(np.zeros(50), 99, -99), family, REFERENCES, KNOWN).min() > 0.999


def test_strays_are_the_few_far_members_and_not_a_family_that_has_moved():
    assert np.flatnonzero(strays(at(np.zeros(190), [15] * 10), KNOWN, REFERENCES, KNOWN)).tolist() == [*range(190, 200)]
    assert not strays(at([15] * 200), KNOWN, REFERENCES, KNOWN).any()


def test_a_point_amid_another_family_is_a_toss_up_and_a_small_family_or_noise_is_not_doubted():
    places = np.r_[np.zeros(60), np.full(60, 40), np.full(4, 80), 0, 0, 120]
    family = np.r_[np.repeat([0, 1, 2], [60, 60, 4]), 1, NO_SIGNAL, 3]
    most = local_support(nearest_others(at(places), 15)[0], family)
    assert most[124] == pytest.approx(0.5, abs=0.05)
    assert most[:60].min() >= 0.9
    assert (most[60:124] == 1).all()
    assert most[125:].tolist() == [1, 1]
