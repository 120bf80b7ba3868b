"""One waveform that repeats, against a cloud of shapes."""

from functools import cache

import numpy as np
import pytest
from simulated_runs import by_snippet, cluster, name_of, simulated
from sklearn.metrics import f1_score
from waveforms import measured, noisy, unit, wavelet

from glitchclust.families.large_tables import large_tables
from glitchclust.families.repeats import REPEATING, VARIED, kind_of, repeating_tables
from glitchclust.families.space import learn_space
from glitchclust.grouping.graph import graph_of
from glitchclust.simulate import STANDARD
from glitchclust.waveform.prototypes import fit_members

BLIPS = 250


def a_blip(seed):
    return unit(STANDARD["Blip"].shape(np.random.default_rng(seed)))


def relay(count, seed):
    """One ordinary blip, again and again at one loudness."""
    rng = np.random.default_rng(seed)
    copies = [
        rng.choice([-1, 1]) * rng.uniform(85, 95) * np.roll(a_blip(4), rng.integers(-80, 80)) for _ in range(count)
    ]
    return noisy(copies, seed)


def echoes(count, seed):
    """One blip with a fixed echo, at any loudness."""
    shape = unit(a_blip(5) - 0.6 * np.roll(a_blip(5), 120))
    return noisy(np.geomspace(16, 90, count)[:, None] * shape, seed)


def blips(seed):
    return simulated("demo", BLIPS, seed, only=("blip",))[0]


@cache
def run_with_needles():
    truth = np.repeat(["blip", "relay", "echo"], [BLIPS, 6, 6])
    return cluster(np.vstack([blips(0), relay(6, 1), echoes(6, 2)])), truth


@pytest.mark.parametrize("label", ["relay", "echo"])
def test_a_handful_of_repeats_is_found_inside_a_broad_family(label):
    run, truth = run_with_needles()
    name = name_of(run, truth, label)
    assert f1_score(truth == label, by_snippet(run) == name) >= 0.75
    assert run.clusters.set_index("name")["kind"][name] == REPEATING


def test_copies_are_not_doubted_for_lying_amid_the_broad_family():
    run, truth = run_with_needles()
    assert by_snippet(run, "probability")[by_snippet(run) == name_of(run, truth, "relay")].min() > 0.9


def test_the_broad_family_stays_whole_and_is_varied():
    largest = run_with_needles()[0].clusters.iloc[0]
    assert largest["size"] >= 0.97 * BLIPS
    assert largest["kind"] == VARIED


def test_a_known_repeating_family_gets_its_name_again():
    first, truth = run_with_needles()
    names = by_snippet(cluster(np.vstack([blips(1), relay(5, 3)]), catalog=first))
    assert set(names[BLIPS:]) == {name_of(first, truth, "relay")}
    assert np.mean(names[:BLIPS] == name_of(first, truth, "blip")) >= 0.95


@pytest.mark.parametrize(
    ("frequencies", "snr", "kind"),
    [
        (np.full(4, 150), 60, REPEATING),
        (np.full(30, 150), 25, REPEATING),
        (np.full(10, 150), 2000, REPEATING),
        (np.full(2, 150), 60, VARIED),
        (np.geomspace(120, 190, 30), 25, VARIED),
        (np.geomspace(120, 190, 5), 200, VARIED),
    ],
    ids=["few", "faint", "loud", "too few to tell", "a cloud", "a small cloud"],
)
def test_the_kind_of_a_family(frequencies, snr, kind):
    members = measured(noisy([snr * wavelet(frequency, 6) for frequency in frequencies]))
    overlap = fit_members(members, wavelet(150, 6).astype(np.float32)).amplitude
    assert kind_of(members["snr"], overlap) == kind


def as_one_family(samples):
    glitches = measured(samples)
    return glitches, graph_of(learn_space("families", glitches, 0).embed(glitches)), np.zeros(len(glitches), int)


@pytest.mark.parametrize("seed", range(3))
def test_a_relay_of_sixteen_is_found_whole(seed):
    found = repeating_tables(*as_one_family(np.vstack([relay(16, seed), blips(seed)])), [])
    assert np.isin(range(16), found[0].rows).all()
    assert len(found[0].rows) <= 17
    assert found[0].probability > 0.9


def tables(samples):
    glitches, graph, one = as_one_family(samples)
    return [table.rows.tolist() for table in large_tables(glitches, graph, one, one)]


@pytest.mark.parametrize("count", [8, 24])
def test_copies_of_two_waveforms_in_one_family_are_parted(count):
    shapes = [unit(a_blip(5) + sign * np.roll(a_blip(5), 120)) for sign in (1, -1)]
    copies = noisy([snr * shapes[row % 2] for row, snr in enumerate(np.geomspace(25, 90, count))])
    assert tables(copies) == [list(range(1, count, 2))]


def test_a_cloud_is_not_parted_nor_a_narrow_one_from_its_tail():
    assert tables(blips(0)) == []
    pitches = np.r_[np.full(80, 150), np.linspace(171, 178, 7), np.linspace(200, 220, 5)]
    assert tables(noisy(np.linspace(90, 60, 92)[:, None] * [wavelet(pitch, 6) for pitch in pitches])) == []


def test_faint_glitches_do_not_keep_two_waveforms_together():
    shapes = wavelet(150, 6), wavelet(180, 6)
    snr = np.r_[np.geomspace(200, 20, 10), np.linspace(13, 9, 20)]
    (table,) = tables(noisy(np.vstack([np.outer(snr, shapes[0]), np.outer(0.95 * snr, shapes[1])])))
    assert [row for row in table if row % 30 < 10] == list(range(10))


def test_a_louder_stranger_in_their_component_does_not_hide_two_waveforms():
    shapes = [unit(a_blip(5) + sign * np.roll(a_blip(5), 120)) for sign in (1, -1)]
    copies = [snr * shapes[row % 2] for row, snr in enumerate(np.geomspace(25, 90, 12))]
    glitches, graph, one = as_one_family(noisy([*copies, 300 * wavelet(400, 20)]))
    found = large_tables(glitches, graph, one, np.r_[one[:-1], 1])
    assert [table.rows.tolist() for table in found] == [list(range(1, 12, 2))]


@pytest.mark.parametrize("seed", range(6))
def test_a_stretch_of_a_range_of_tones_is_no_table(seed):
    rng = np.random.default_rng(seed)
    pitch, quality, snr = np.exp(rng.uniform(np.log([60, 8, 10]), np.log([500, 30, 60]), (70, 3))).T
    tones = noisy(snr[:, None] * list(map(wavelet, pitch, quality)), seed)
    assert [one.rows for one in repeating_tables(*as_one_family(tones), []) if len(one.rows) > 8] == []
