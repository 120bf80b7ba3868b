"""Run with -s to print the coverage table."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import integrate, special

from glitchclust.base.errors import GlitchclustError
from glitchclust.forecast import forecast
from glitchclust.partitions import PitmanYor, draw_crp, draw_labels
from glitchclust.partitions.unseen import Unseen, draw_unseen

DETECTOR_SHARES = np.array([25, 19, 13, 11, 8, 7, 5, 4, 2, 1]) / 95


def restaurant(concentration, discount):
    return lambda rng: draw_crp(PitmanYor(concentration, discount), 2000, rng)


def fixed(weights, one_offs=0.0):
    return lambda rng: draw_labels((1 - one_offs) * weights / weights.sum(), 2000, rng)


POPULATIONS = {
    "Dirichlet process": restaurant(3, 0),
    "Pitman-Yor 0.3": restaurant(1, 0.3),
    "Pitman-Yor 0.6": restaurant(10, 0.6),
    "finite Dirichlet": restaurant(25, -0.5),
    "Zipf 200": fixed(1 / np.arange(1, 201)),
    "Zipf 1000": fixed(1 / np.arange(1, 1001)),
    "ten families": fixed(DETECTOR_SHARES),
    "ten families and one-offs": fixed(DETECTOR_SHARES, one_offs=0.01),
}


@pytest.mark.parametrize("population", POPULATIONS)
def test_the_first_half_of_a_run_forecasts_the_second(population):
    rng, rows = np.random.default_rng(0), []
    for seed in range(100):
        labels = POPULATIONS[population](rng)
        first = np.bincount(labels[:1000], minlength=labels.max() + 1)
        new = np.bincount(labels)[first == 0]
        count, rare = np.sum(new > 0), np.sum((new > 0) & (new <= 3))
        result = forecast(first, 0, 1000, seed)
        every, few = result.new_families, result.rare_families
        rows.append(
            [every.low <= count <= every.high, few.low <= rare <= few.high, every.mean, count, every.high - every.low]
        )
    covered, rare_covered, predicted, actual, width = np.mean(rows, axis=0)
    print(f"\n| {population} | {covered:.0%} | {rare_covered:.0%} | {predicted:.1f} | {actual:.1f} |")
    assert min(covered, rare_covered) >= 0.8
    assert predicted == pytest.approx(actual, rel=0.3, abs=0.5)
    assert width < 2 + 6 * np.sqrt(actual)  # coverage must not come from being vague


def test_a_large_run_agrees_with_the_exact_pitman_yor_prediction():
    sizes = np.bincount(draw_crp(PitmanYor(50, 0.6), 200_000, np.random.default_rng(0)))
    result = forecast(sizes, 0, 10**6)
    exact = (len(sizes) + 50 / 0.6) * (special.poch(50 + 1_200_000, 0.6) / special.poch(50 + 200_000, 0.6) - 1)
    assert result.new_families.mean == pytest.approx(exact, rel=0.04)
    assert result.next_is_new == pytest.approx((50 + 0.6 * len(sizes)) / 200_050, rel=0.03)


@pytest.mark.parametrize("discount", [0.6, 0.0, -2.0])
def test_expected_births_are_integrals_over_the_families_rates(discount):
    unseen, ahead = Unseen(np.array([7.0]), np.array([discount]), np.array([0.8])), 2.5

    def families(chance):
        return integrate.quad(lambda rate: rate ** (-1 - discount) * np.exp(-rate / 0.8) * chance(rate), 0, np.inf)[0]

    scale = 7 / families(lambda rate: rate)
    assert unseen.new_clusters(ahead) == pytest.approx(scale * families(lambda rate: -np.expm1(-rate * ahead)))
    pairs = scale * families(lambda rate: np.exp(-rate * ahead) * (rate * ahead) ** 2 / 2)
    assert unseen.new_clusters_of_size(2, ahead) == pytest.approx(pairs)


@pytest.mark.parametrize(("discount", "depth"), [(0.7, 0.9), (-1.5, 0.4)])
def test_a_narrow_posterior_is_found(discount, depth):
    size = np.arange(1, 11)
    counts = 1e5 * special.poch(1 - discount, size - 1) / special.factorial(size) * depth ** (size - 1)
    unseen = draw_unseen(np.repeat(size, counts.round().astype(int)), 2000, np.random.default_rng(0))
    assert (unseen.discount.mean(), unseen.depth.mean()) == pytest.approx((discount, depth), abs=0.003)
    assert 0.001 < unseen.discount.std() < 0.05


def test_false_triggers_take_their_share_of_the_future():
    sizes = [500, 300, 40, 5, 2, 2, 1, 1, 1, 1]
    clean, noisy = forecast(sizes, 0, 1000), forecast(sizes, sum(sizes), 2000)
    assert noisy.new_families.mean == pytest.approx(clean.new_families.mean, rel=0.01)
    assert noisy.next_is_new == pytest.approx(clean.next_is_new / 2, rel=0.01)


@given(st.lists(st.integers(0, 12) | st.integers(0, 10**5), max_size=50), st.integers(0, 1000), st.integers(0, 10**10))
@example([], 0, 0)
@example([], 2000, 2000)
@example([1], 0, 1)
@example([2000], 0, 2000)
@example([1] * 50, 0, 50)
@example([10] * 5000, 0, 10**10)
@pytest.mark.filterwarnings("error")
def test_any_run_gives_a_coherent_forecast(sizes, noise_count, glitches):
    result = forecast(sizes, noise_count, glitches)
    new, rare = result.new_families, result.rare_families
    assert 0 <= rare.mean <= new.mean <= glitches
    assert 0 <= rare.low <= rare.high <= new.high <= glitches
    assert 0 <= result.next_is_new <= 1
    curves = np.array([result.curve_glitches, result.curve_mean, result.curve_low, result.curve_high])
    assert curves[:, 0].tolist() == [0, 0, 0, 0]
    assert curves[:, -1].tolist() == [glitches, new.mean, new.low, new.high]
    assert np.all(np.diff(curves) >= 0)


def test_the_summary_is_repeatable_and_gives_the_figures():
    result = forecast([900, 600, 300, 3, 1, 1], 195, 2000)
    assert result.summary() == forecast([900, 600, 300, 3, 1, 1, 0], 195, 2000).summary()
    new = result.new_families
    assert f"next 2,000 glitches: {new.mean:.1f} (90% interval {new.low} to {new.high})" in result.summary()
    assert f"new kind is {100 * result.next_is_new:.2g}%" in result.summary()


@pytest.mark.parametrize("arguments", [([-1], 0, 5), ([2.5], 0, 5), ([2], -1, 5), ([2], 0, -5), ([2], 0, 10**11)])
def test_bad_input_is_refused(arguments):
    with pytest.raises(GlitchclustError):
        forecast(*arguments)
