import numpy as np
import pytest
from waveforms import measured, noisy, wavelet

from glitchclust.families.space import plain_features
from glitchclust.waveform.prototypes import fit_members, prototype


def test_members_of_both_signs_and_any_arrival_time_add_up():
    rng, shape = np.random.default_rng(0), wavelet(150, 3)
    signs = rng.choice([-1, 1], 40)
    members = measured(noisy([15 * sign * wavelet(150, 3, at=rng.uniform(-0.05, 0.05)) for sign in signs]))
    typical = prototype(members, plain_features(members.descriptors))
    assert typical.waveform @ shape > 0.99
    assert np.sign(fit_members(members, typical.waveform).amplitude).tolist() == signs.tolist()
    assert prototype(members, plain_features(members.descriptors), like=-shape).waveform @ shape < -0.99


def test_the_prototype_of_a_broad_family_is_like_a_member():
    frequencies = np.geomspace(100, 600, 80)
    members = measured(noisy([30 * wavelet(frequency, 12) for frequency in frequencies]))
    typical = prototype(members, plain_features(members.descriptors))
    matches = np.abs(fit_members(members, typical.waveform).amplitude)
    assert matches.max() > 0.97
    assert frequencies[matches.argmax()] == pytest.approx(245, rel=0.2)
    assert np.linalg.norm(typical.spread) > 1  # the members differ from it by more than its own size
