import numpy as np
import pytest
from mixture_reference import LIKELIHOODS, blobs, log_marginal
from scipy import stats

from glitchclust.base.errors import GlitchclustError
from glitchclust.mixture.points import Points


@pytest.mark.parametrize("likelihood", LIKELIHOODS.values())
def test_predictive_is_a_ratio_of_marginal_likelihoods(likelihood):
    points, weights, labels = blobs([5, 3, 4], d=2, seed=0)
    labels = np.array([0, 2, -1])[labels]
    new, new_weights, _ = blobs([4200], d=2, seed=1)
    components = likelihood.fit(points, weights, labels)
    density = components.log_density(new, new_weights)
    assert components.size.tolist() == [5, 0, 3]
    np.testing.assert_allclose(density[:, 1], likelihood.log_prior_predictive(new, new_weights))
    for i in (0, 4199):
        assert density[i, 1] == pytest.approx(log_marginal(likelihood, new[[i]], new_weights[[i]]))
        for k in (0, 2):
            x, w = points[labels == k], weights[labels == k]
            joint = log_marginal(likelihood, np.vstack([x, new[i]]), np.append(w, new_weights[i]))
            assert density[i, k] == pytest.approx(joint - log_marginal(likelihood, x, w))


def test_wishart_prior_predictive_is_scipys_t():
    prior, point = LIKELIHOODS["families"], np.array([[1.0, -2.0]])
    law = stats.multivariate_t(prior.mean, prior.scale * (1 / 3 + 1 / prior.mean_strength) / 3.5, df=3.5)
    assert prior.log_prior_predictive(point, np.array([3.0]))[0] == pytest.approx(law.logpdf(point))


def test_mode_maximises_the_normal_inverse_wishart_posterior():
    prior, (points, weights, _) = LIKELIHOODS["families"], blobs([6], d=2, seed=0)

    def log_posterior(mean, covariance):
        data = sum(
            stats.multivariate_normal(mean, covariance / w).logpdf(x) for x, w in zip(points, weights, strict=True)
        )
        centre = stats.multivariate_normal(prior.mean, covariance / prior.mean_strength).logpdf(mean)
        return data + centre + stats.invwishart(prior.dof, prior.scale).logpdf(covariance)

    mode = prior.mode(points, weights, np.ones((1, 6)))
    best = log_posterior(mode.mean[0], mode.scale[0])
    for factor in (0.99, 1.01):
        assert log_posterior(mode.mean[0] * factor, mode.scale[0]) < best
        assert log_posterior(mode.mean[0], mode.scale[0] * factor) < best


@pytest.mark.parametrize(
    ("point", "weights", "density", "cause"),
    [
        (np.nan, [1.0], 0.0, "points to be clustered must be finite"),
        (0.0, [0.0], 0.0, "positive"),
        (0.0, [1.0], np.nan, "finite or -inf"),
        (0.0, [1.0, 1.0], 0.0, "one row for each"),
    ],
)
def test_unusable_data_is_refused(point, weights, density, cause):
    with pytest.raises(GlitchclustError, match=cause):
        Points(np.array([[point]]), np.array(weights), np.array([[density]]))
