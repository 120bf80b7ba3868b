"""Quick, seeded versions of the benchmarks in docs/benchmarks.md."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from shared_files import shared
from simulated_runs import QUICK, by_snippet, cluster, demo_run, misplaced, name_of, simulated
from waveforms import noisy, ringdown, wavelet

import glitchclust
from glitchclust.scoring import scores


@pytest.mark.parametrize("name", ["detector", "lookalikes"])
def test_simulated_families_are_found(name):
    samples, truth = simulated(name, 600, seed=11)
    result = scores(truth, by_snippet(run := cluster(samples)), by_snippet(run, "probability"))
    assert result["misplaced"] <= 0.05
    assert result["calibration_error"] <= 0.04


@pytest.mark.parametrize(("name", "most"), [("textbook", 0.05), ("zoo", 0.05), ("twins", 0.05), ("single", 0.005)])
def test_challenge_sets(name, most, tmp_path):
    command = [sys.executable, "-B", shared("challenge/make.py"), name, tmp_path, "--count", "600", "--seed", "21"]
    subprocess.run(command, check=True)
    assert misplaced(cluster(tmp_path / "snippets.h5"), pd.read_csv(tmp_path / "truth.csv").label) <= most


def test_real_glitches():
    run = glitchclust.run(snippets=shared("data/real_o3a/snippets.h5"))
    assert misplaced(run, pd.read_csv(shared("data/real_o3a/truth.csv")).label) <= 0.21


def test_false_triggers_are_only_noise():
    assert set(cluster(simulated("demo", 200, only=("noise",))[0]).cluster) == {"noise"}


def test_a_one_off_stands_alone():
    samples, _ = simulated("demo", 300)
    names = by_snippet(cluster(np.vstack([samples, noisy(40 * ringdown(1500, 8)[::-1])])))
    assert np.sum(names == names[-1]) == 1


@pytest.mark.parametrize("change", [lambda x: x * 1e-21, lambda x: -x, lambda x: np.roll(x, 205, axis=1)])
def test_loudness_sign_and_timing_are_not_families(change):
    changed = cluster(change(simulated("demo", 300)[0]))
    assert misplaced(changed, by_snippet(demo_run())) <= 0.01


def test_the_order_of_the_input_does_not_matter():
    order = np.random.default_rng(0).permutation(300)
    assert misplaced(cluster(simulated("demo", 300)[0][order]), by_snippet(demo_run())[order]) == 0


def test_a_family_too_rare_for_the_sample_is_found_in_the_rest():
    samples, truth = simulated("demo", 600, only=("blip", "whistle"))
    rng = np.random.default_rng(0)
    samples = np.vstack([samples, noisy([rng.uniform(15, 30) * wavelet(30, rng.uniform(9, 11)) for _ in range(8)])])
    truth = np.r_[truth, ["rare"] * 8]
    run = cluster(samples, sampler=QUICK["sampler"] | {"max_glitches": 80})
    assert misplaced(run, truth) <= 0.01
    assert len(run.members(name_of(run, truth, "rare"))) == 8


@pytest.mark.parametrize("prior", ["mfm", "bic"])
def test_other_priors(prior):
    samples, truth = simulated("demo", 300)
    assert misplaced(cluster(samples, model={"prior": prior}), truth) <= 0.05


def test_templates_part_repeating_waveforms_of_any_amplitude_sign_and_time():
    rng, truth = np.random.default_rng(0), np.arange(120) % 3
    shapes = [(150, 3), (150, 12), (220, 3)]
    amplitudes = rng.choice([-1, 1], 120) * np.geomspace(10, 500, 120)
    samples = noisy(
        [a * wavelet(*shapes[k], at=rng.uniform(-0.02, 0.02)) for a, k in zip(amplitudes, truth, strict=True)]
    )
    assert misplaced(cluster(samples, model={"likelihood": "templates"}), truth) <= 0.02
