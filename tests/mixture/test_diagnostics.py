import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from glitchclust.mixture.diagnostics import effective_size, rhat


@pytest.mark.parametrize("memory", [-0.5, 0.0, 0.7, 0.99])
@pytest.mark.parametrize("sweeps", [21, 400])
@pytest.mark.parametrize("shape", [np.exp, np.round, lambda trace: trace * [[1], [1], [1], [4]]])
def test_diagnostics_match_arviz(memory, sweeps, shape):
    trace = shape(lfilter([1], [1, -memory], np.random.default_rng(0).normal(size=(4, sweeps))))
    assert rhat(trace) == pytest.approx(array_stats.rhat(trace, method="rank"))
    assert effective_size(trace) == pytest.approx(array_stats.ess(trace, method="bulk"))


def test_constant_chains_have_converged_only_if_they_are_equal():
    assert (rhat(np.ones((2, 10))), effective_size(np.ones((2, 10)))) == (1, 20)
    assert rhat(np.ones((2, 10)) * [[1], [2]]) == np.inf
