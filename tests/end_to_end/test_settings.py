"""Every setting of the model and the sampler, and runs with hardly anything in them."""

from functools import cache
from itertools import product

import numpy as np
import pandas as pd
import pytest
from simulated_runs import QUICK, by_snippet, cluster, misplaced, simulated
from waveforms import noisy, wavelet

import glitchclust
from glitchclust.runs.store import write_run

RELEASED_COLUMNS = {
    "assignments.csv": "gps_time cluster probability snr sign peak_frequency bandwidth duration match fisher_p"
    " fisher_frequency log_evidence component episode subfamily nearest_family ask trigger_time snippet",
    "clusters.csv": "name size share new snr peak_frequency bandwidth duration positive_share exemplar_times standing"
    " first_seen last_seen",
}
SETTINGS = {
    "defaults": {},
    "templates": {"model": {"likelihood": "templates"}},
    "templates and bic": {"model": {"likelihood": "templates", "prior": "bic"}},
    "bic": {"model": {"prior": "bic"}},
    "mfm": {"model": {"prior": "mfm"}},
    "fixed": {"model": {"concentration": 2, "discount": 0.1, "noise_mass": 0.1, "catalog_mass": 0.5}},
    "shortest": {"sampler": {"chains": 3, "sweeps": 8, "max_sweeps": 8}},
    "odd sweeps": {"sampler": {"chains": 2, "sweeps": 9, "max_sweeps": 100}},
    "beyond the sample": {"sampler": QUICK["sampler"] | {"max_glitches": 50}},
    "templates beyond the sample": {"model": {"likelihood": "templates"}, "sampler": {"max_glitches": 50}},
}
TRUTH = np.arange(80) % 4


@cache
def three_shapes_and_noise(seed):
    shapes = np.array([wavelet(60, 4), wavelet(200, 12), wavelet(700, 6), 0 * wavelet(1, 1)])
    return noisy(np.random.default_rng(seed).uniform(15, 60, (len(TRUTH), 1)) * shapes[TRUTH], seed)


def stored(run, folder):
    write_run(run, folder)
    for name, columns in RELEASED_COLUMNS.items():
        columns = columns.split()
        assert [column for column in pd.read_csv(folder / name) if column in columns] == columns
    return glitchclust.load(folder)


@pytest.mark.parametrize("name", SETTINGS)
def test_each_setting_finds_families_and_hands_them_on(name, tmp_path):
    first = stored(cluster(three_shapes_and_noise(0), **SETTINGS[name]), tmp_path)
    assert misplaced(first, TRUTH) <= 0.03
    assert np.median(first.probability) > 0.9
    assert len(glitchclust.recut(first, families=2).family_sizes) == 2
    for how in glitchclust.run, glitchclust.classify:
        second = how(snippets=three_shapes_and_noise(1), catalog=first, **QUICK | SETTINGS[name])
        assert np.mean(by_snippet(second) == by_snippet(first)) >= 0.95


def test_a_deeper_valley_gives_fewer_families():
    samples = simulated("demo", 100)[0]
    counts = [len(cluster(samples, model={"valley": valley}).family_sizes) for valley in (0, 1, 1e6)]
    assert counts[0] > counts[1] > counts[2]


def test_a_noise_mass_of_0_calls_nothing_noise():
    assert "noise" not in cluster(three_shapes_and_noise(0), model={"noise_mass": 0}).cluster


TINY = {
    "none": [],
    "one": [0],
    "one false": [3],
    "two unlike": [0, 1],
    "two alike": [0, 4],
    "five": [0, 1, 3, 4, 8],
    "only noise": [3, 7, 11, 15, 19],
}


@pytest.mark.parametrize(
    ("name", "case"),
    [*product(["defaults"], TINY), *product(["templates", "bic"], ["none", "one", "five", "only noise"])],
)
def test_a_tiny_run_is_stored_edited_and_handed_on(name, case, tmp_path):
    rows = TINY[case]
    samples = three_shapes_and_noise(0)
    none = {} if rows else {"min_snr": 1000}
    run = stored(cluster(samples[rows or [0]], **none, **SETTINGS[name]), tmp_path)
    names = by_snippet(run)
    assert ((names == "noise") == (TRUTH[rows] == 3)).all()
    if name != "bic":  # which needs several members to pay for a component
        assert ((names[:, None] == names) == (TRUTH[rows][:, None] == TRUTH[rows])).all()
    assert len(glitchclust.label(glitchclust.recut(run, valley=0.5), accept=True).cluster) == len(rows)
    assert misplaced(cluster(samples[40:], catalog=run, **SETTINGS[name]), TRUTH[40:]) <= 0.05
    assert len(glitchclust.classify(snippets=samples[:1], catalog=run, **QUICK | SETTINGS[name]).cluster) == 1
