"""The standard classes that glitches look like, with no examples."""

from functools import cache

import numpy as np
import pandas as pd
from shared_files import shared
from simulated_runs import QUICK, by_snippet, cluster, demo_run, name_of, simulated
from waveforms import noisy, unit, wavelet

import glitchclust
from glitchclust.simulate import STANDARD, simulate_snippets

DEMO_CLASSES = {
    "blip": "Blip",
    "scattered_light": "Scattered_Light",
    "whistle": "Whistle",
    "violin_mode": "Violin_Mode",
}


@cache
def standard_run():
    samples, truth = simulate_snippets(STANDARD, 450, seed=100)
    return cluster(samples), truth["label"].to_numpy(str)


def test_the_classes_are_spelt_as_gravity_spy_does():
    theirs = {
        name
        for table in ("o1", "o3a")
        for column in pd.read_csv(shared(f"data/triggers/gravityspy_{table}.csv")).filter(like="label").T.to_numpy()
        for name in column
    }
    assert set(STANDARD) - theirs <= {"Blip_Low_Frequency", "Fast_Scattering"}  # which came later


def test_each_class_is_named_and_a_sure_name_is_right():
    run, truth = standard_run()
    right = pd.Series(by_snippet(run, "looks_like") == truth)
    assert right.mean() >= 0.8
    assert right.groupby(truth).any().all()
    assert (right.groupby(truth).mean() < 0.5).sum() <= 1  # no valley parts a low-frequency blip from a tomte
    assert right[by_snippet(run, "looks_like_probability") > 0.9].mean() >= 0.95


def test_a_family_looks_like_most_of_its_members_and_noise_like_nothing():
    run, truth = demo_run(), simulated("demo", 300)[1]
    looks_like = run.clusters.set_index("name")["looks_like"]
    assert {label: looks_like[name_of(run, truth, label)] for label in DEMO_CLASSES} == DEMO_CLASSES
    noise = run.assignments[run.cluster == "noise"]
    assert {looks_like["noise"], *noise["looks_like"]} == {""}
    assert noise["looks_like_probability"].isna().all()
    assert run.assignments["looks_like_probability"][run.cluster != "noise"].between(0, 1).all()


def test_shapes_that_are_no_class_get_no_name():
    shapes = [
        wavelet(1500, 6),
        wavelet(250, 25),
        wavelet(300, 8, -0.02) + wavelet(700, 20, 0.02),
        wavelet(120, 12, -0.04) + wavelet(240, 24) + wavelet(480, 48, 0.04),
        wavelet(800, 12, -0.01) - wavelet(800, 12, 0.01),
    ]
    truth = np.arange(100) % len(shapes)
    run = cluster(noisy(np.geomspace(15, 100, 100)[:, None] * np.array([unit(shape) for shape in shapes])[truth]))
    looks_like = run.clusters.set_index("name")["looks_like"]
    assert sum(looks_like[name_of(run, truth, shape)] == "" for shape in range(len(shapes))) >= 4


def test_classify_names_glitches_as_a_run_does():
    run = glitchclust.classify(snippets=simulated("demo", 300)[0], catalog=demo_run(), **QUICK)
    assert np.mean(by_snippet(run, "looks_like") == by_snippet(demo_run(), "looks_like")) >= 0.95


def test_edits_change_no_glitch_s_looks():
    run = demo_run()
    columns = ["looks_like", "looks_like_probability"]
    for edited in glitchclust.label(run, {"F1": "both", "F2": "both"}), glitchclust.recut(run, families=2):
        pd.testing.assert_frame_equal(edited.assignments[columns], run.assignments[columns])
