from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from mixture_reference import LIKELIHOODS, blobs, encoded_with_neighbours, log_marginal, tiny_data

from glitchclust.base.errors import GlitchclustError
from glitchclust.config.sections import ModelConfig, SamplerConfig
from glitchclust.mixture.chains import sample
from glitchclust.mixture.estimate import adjusted_rand_index, minimise_vi
from glitchclust.mixture.hyperparameters import draw_masses
from glitchclust.mixture.likelihoods import KnownVariance, NormalInverseWishart
from glitchclust.mixture.points import Points
from glitchclust.mixture.state import start, sweep, sweeps

BRIEF = SamplerConfig(chains=2, sweeps=8, max_sweeps=8)
PRIORS = ["pitman_yor", "mfm", "bic"]
BROAD = {
    "families": NormalInverseWishart(np.zeros(6), 0.05, 12.0, 5 * np.eye(6)),
    "templates": KnownVariance(np.zeros(6), np.full(6, 16.0)),
}


def run(data, name="families", model=None, settings=BRIEF, workers=1, **options):
    return sample(data, LIKELIHOODS[name], model or ModelConfig(), settings, 0, workers, **options)


def overlapping_data():
    points, weights, _ = blobs([30, 30, 30], d=2, seed=0, separation=1.5)
    return Points(points, weights, np.full((90, 1), -5.0))


@pytest.mark.parametrize("name", BROAD)
@pytest.mark.parametrize("prior", PRIORS)
def test_small_groups_are_found_and_atoms_recognised(name, prior):
    points, weights, truth = blobs([500, 200, 100, 100, 20, 20], d=6, seed=3)
    known = BROAD["templates"].mode(points, weights, np.array([truth == 2, truth == 5])).log_density(points, weights)
    atoms = np.column_stack([known[:, 0], np.full(940, -np.inf), known[:, 1], np.full(940, -1e200)])
    settings = SamplerConfig(chains=2, sweeps=60, max_sweeps=240)
    posterior = sample(Points(points, weights, atoms), BROAD[name], ModelConfig(prior=prior), settings, 0, 1)
    labels = minimise_vi(posterior.summaries.reshape(-1, 940))
    assert posterior.convergence.converged
    assert adjusted_rand_index(labels, truth) > 0.995
    assert [np.median(labels[truth == k]) for k in range(6)] == [0, 1, -1, 2, 3, -3]


@pytest.mark.parametrize("name", LIKELIHOODS)
@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("atoms", [0, 3])
@pytest.mark.parametrize("n", [0, 1, 2])
def test_tiny_data_sets_are_labelled(n, atoms, prior, name):
    labels = run(tiny_data(atoms).take(slice(n)), name, ModelConfig(prior=prior)).labels[-1, -1]
    assert labels.shape == (n,)
    assert set(labels) <= set(range(-atoms, n))


def test_fixed_values_stay():
    model = ModelConfig(concentration=2.0, discount=0.3, noise_mass=0.0, catalog_mass=0.25)
    posterior = run(replace(tiny_data(0), atom_log_density=np.full((4, 2), [0.0, -np.inf])), model=model)
    assert (posterior.labels >= 0).all()
    for name in ("concentration", "discount", "noise_mass", "catalog_mass"):
        np.testing.assert_allclose(posterior.convergence.traces[name], getattr(model, name))


def test_a_long_catalogue_leaves_the_slab_its_share():
    rng = np.random.default_rng(0)
    masses = np.mean([draw_masses(np.zeros(302), ModelConfig(noise_mass=0.2), rng) for _ in range(1000)], axis=0)
    assert [*masses[:2], masses.sum()] == pytest.approx([0.4, 0.2, 1], abs=0.03)


def test_masses_that_leave_no_slab_are_refused():
    with pytest.raises(GlitchclustError, match="less than 1"):
        run(tiny_data(2), model=ModelConfig(noise_mass=0.5, catalog_mass=0.5))


def test_workers_do_not_change_the_result():
    one, three = (run(overlapping_data(), settings=replace(BRIEF, chains=4), workers=w) for w in (1, 3))
    np.testing.assert_array_equal(one.labels, three.labels)
    np.testing.assert_equal(one.convergence.traces, three.convergence.traces)
    assert len(set(one.convergence.traces["log_posterior"][:, 0])) == 4


def test_a_restart_is_identical():
    encoded, model = encoded_with_neighbours(overlapping_data(), LIKELIHOODS["families"]), ModelConfig()
    saved = sweep(start(encoded, model, np.random.default_rng(0)), encoded, model)
    first, second = (sweep(sweep(saved, encoded, model), encoded, model) for _ in range(2))
    np.testing.assert_equal(vars(first), vars(second))
    assert first.log_likelihood != saved.log_likelihood


def test_chains_that_disagree_sample_on_as_one_longer_run_would():
    made = []
    posterior = run(overlapping_data(), settings=replace(BRIEF, max_sweeps=20), progress=made.append)
    longer = run(overlapping_data(), settings=replace(BRIEF, sweeps=16))
    assert (posterior.convergence.converged, posterior.convergence.burn_in, sum(made)) == (False, 8, 32)
    assert "differ after 16 sweeps" in posterior.convergence.outcome
    np.testing.assert_array_equal(posterior.labels, longer.labels)
    np.testing.assert_array_equal(posterior.convergence.traces["components"][:, -1], posterior.labels[:, -1].max(1) + 1)


def test_chains_that_agree_on_the_summary_stop():
    posterior = run(overlapping_data(), settings=replace(BRIEF, max_sweeps=800), summarise=np.zeros_like)
    assert posterior.convergence.converged
    assert posterior.convergence.traces["components"].shape == (2, 8)
    assert not posterior.summaries.any()


def test_a_remote_group_is_exact_until_it_is_refused():
    points, weights, truth = blobs([30, 30], d=2, seed=0)
    near, far = (Points(points + offset * truth[:, None], weights, np.empty((60, 0))) for offset in (1e5, 1e7))
    likelihood, model = LIKELIHOODS["families"], ModelConfig()
    encoded = encoded_with_neighbours(near, likelihood)
    for state in islice(sweeps(start(encoded, model, np.random.default_rng(0)), encoded, model), 20):
        tables = [state.seats == t for t in range(len(state.dishes))]
        exact = sum(log_marginal(likelihood, near.coordinates[t], weights[t]) for t in tables)
        assert state.log_likelihood == pytest.approx(exact, abs=0.01)
    with pytest.raises(GlitchclustError, match="rescale"):
        run(far)
