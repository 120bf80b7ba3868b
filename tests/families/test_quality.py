"""Quick, seeded versions of the benchmarks in docs/benchmarks.md."""

import os
import subprocess
import sys
from functools import cache

import numpy as np
import pandas as pd
import pytest
from shared_files import shared
from simulated_runs import QUICK, by_snippet, cluster, demo_run, misplaced, name_of, simulated
from waveforms import noisy, ringdown, wavelet

import glitchclust
from glitchclust.scoring import scores

SEED = int(os.environ.get("GLITCHCLUST_TEST_SEED", "11"))  # the limits are meant to hold for any


@cache
def real_run(name):
    run = glitchclust.run(snippets=shared(f"data/{name}/snippets.h5"), seed=SEED)
    return run, pd.read_csv(shared(f"data/{name}/truth.csv")).label


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("detector", 600),
        ("lookalikes", 1200),
        ("trains", 600),
        ("mains", 400),
    ],
)
def test_simulated_families_are_found(name, count):
    samples, truth = simulated(name, count, SEED)
    result = scores(truth, by_snippet(run := cluster(samples)), by_snippet(run, "probability"))
    assert result["misplaced"] <= 0.07
    assert result["calibration_error"] <= 0.07


@pytest.mark.parametrize(
    ("name", "count", "most"),
    [
        ("textbook", 600, 0.07),
        ("crowd", 600, 0.03),
        ("zoo", 600, 0.07),
        ("twins", 600, 0.07),
        ("single", 300, 0.02),
    ],
)
def test_challenge_sets(name, count, most, tmp_path):
    command = [sys.executable, "-B", shared("challenge/make.py"), name, tmp_path, "--count", count, "--seed", SEED]
    subprocess.run(list(map(str, command)), check=True)
    assert misplaced(cluster(tmp_path / "snippets.h5"), pd.read_csv(tmp_path / "truth.csv").label) <= most


@pytest.mark.parametrize(
    ("name", "most"),
    [
        ("real_o3a", 0.1),
        ("real_faint", 0.06),
        ("real_hour", 0.16),
    ],
)
def test_real_glitches(name, most):
    assert misplaced(*real_run(name)) <= most


@pytest.mark.parametrize(("name", "most"), [("real_o3a", 0.18), ("real_faint", 0.11), ("real_hour", 0.16)])
def test_real_glitches_look_like_their_labels(name, most):
    run, truth = real_run(name)
    assert np.mean(by_snippet(run, "looks_like") != truth) <= most


def test_a_faint_end_that_has_lost_its_harmonics_stays_in_its_family():
    samples, _ = simulated("demo", 400, SEED, only=("scattered_light",))
    assert cluster(samples).family_sizes[0] >= 390


def test_one_shape_is_two_families_only_if_their_loudness_has_a_gap():
    rng = np.random.default_rng(SEED)
    shapes = np.array([wavelet(rng.uniform(90, 110), rng.uniform(4, 5)) for _ in range(300)])
    power_law = np.minimum(9 / rng.uniform(size=300), 1000)
    two_ranges = np.where(np.arange(300) < 60, rng.uniform(200, 400, 300), rng.uniform(10, 30, 300))
    assert cluster(noisy(shapes * power_law[:, None])).family_sizes[0] >= 0.97 * 300
    assert cluster(noisy(shapes * two_ranges[:, None])).family_sizes[:2] == pytest.approx([240, 60], abs=3)


def test_a_merged_family_says_that_it_may_be_several_and_its_subfamilies_are_its_parts():
    run, truth = demo_run(), simulated("demo", 300)[1]
    merged = glitchclust.label(run, {name_of(run, truth, label): "both" for label in ("blip", "violin_mode")})
    assert "may be several" in merged.clusters.set_index("name")["standing"]["both"]
    rows = by_snippet(merged) == "both"
    assert scores(truth[rows], by_snippet(merged, "subfamily")[rows])["misplaced"] < 0.02


def test_the_halves_of_a_split_family_name_each_other():
    finer = glitchclust.recut(demo_run(), families=len(demo_run().family_sizes) + 3)
    assert finer.clusters["standing"].str.contains("may belong with F").sum() >= 2


def test_false_triggers_are_only_noise():
    assert set(cluster(simulated("demo", 200, only=("noise",))[0]).cluster) == {"noise"}


def test_a_one_off_stands_alone():
    samples, truth = simulated("demo", 300)
    samples = samples[truth != "whistle"]  # which sweep over every high frequency, briefly or not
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
