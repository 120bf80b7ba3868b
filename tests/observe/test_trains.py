import numpy as np
import pytest
from coloured_strain import arch, blip, sine_gaussian, strain, white
from hypothesis import given
from hypothesis import strategies as st
from injected_strain import observed, skipped, times, write_strain, write_triggers
from scipy.sparse import coo_array, csgraph
from strain_files import T0

from glitchclust.config.parsing import make_config
from glitchclust.observe import tasks
from glitchclust.observe.observation import observe
from glitchclust.signal.links import connected_groups
from glitchclust.waveform.episodes import number_episodes

RATE = 1024


def run(folder, seconds, glitches, triggers=None):
    files = write_strain(folder, strain(seconds, glitches, RATE).samples, rate=RATE)
    listed = () if triggers is None else write_triggers(folder, triggers)
    return observed(strain=files, triggers=listed)


def episodes(result):
    return number_episodes(result.glitches, has_times=True).tolist()


@given(st.lists(st.tuples(st.integers(0, 19), st.integers(0, 19)), max_size=30))
def test_chains_are_the_connected_components(links):
    early, late = np.array(links, int).reshape(-1, 2).T
    _, expected = csgraph.connected_components(
        coo_array((np.ones(len(early)), (early, late)), (20, 20)), directed=False
    )
    assert np.unique(connected_groups(20, early, late), return_inverse=True)[1].tolist() == expected.tolist()


def test_one_trigger_stands_for_its_whole_train(tmp_path):
    train = [(20 + 3 * number, arch(snr)) for number, snr in enumerate([15, 20, 40, 20, 15])]
    result = run(tmp_path, 64, [*train, (35, blip(40)), (42, arch(40))], [26])
    assert 18 < result.glitches["train_start"][0] - T0 < 19.6
    assert 32.4 < result.glitches["train_end"][0] - T0 < 34.5


def test_a_train_is_one_episode_across_tasks_and_past_a_stranger(tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "LONGEST_STRETCH", 64.0)
    result = run(tmp_path, 128, [*((time, arch(40)) for time in range(4, 34, 3)), (20.5, blip(30)), (50, arch(40))])
    numbers, stranger = np.array(episodes(result)), np.abs(times(result) - 20.5) < 0.1
    assert stranger.sum() == 1
    assert numbers[stranger] == 1 and numbers[-1] == 2
    assert numbers[~stranger][:-1].tolist() == [0] * 10


@pytest.mark.parametrize(
    ("other", "gap", "expected"),
    [(blip(30), 1, [0, 1]), (blip(30), 0.7, [0, 0]), (sine_gaussian(30, 400, 0.002), 0.7, [0, 1])],
)
def test_only_close_and_like_pulses_share_an_episode(tmp_path, other, gap, expected):
    assert episodes(run(tmp_path, 32, [(16, blip(30)), (16 + gap, other)], [16, 16 + gap])) == expected


@pytest.mark.parametrize("offset", [-1.01, 0.995, 1.01])
def test_a_glitch_at_the_edge_is_centred_and_measured_again(tmp_path, offset):
    result = run(tmp_path, 32, [(16, sine_gaussian(500, 40, 0.02))], [16 + offset])
    assert times(result) == pytest.approx([16], abs=0.005)
    assert result.glitches["snr"] == pytest.approx([500], rel=0.15)


def test_a_glitch_at_the_edge_that_has_its_own_trigger_is_one_row(tmp_path):
    result = run(tmp_path, 32, [(16, sine_gaussian(500, 40, 0.02))], [16, 17.01])
    assert times(result) == pytest.approx([16], abs=0.005)
    assert "the same glitch" in skipped(result)[0][1]


@pytest.mark.parametrize(("seconds", "offset", "kept"), [(1, 0.49, 1), (2, -0.95, 1), (4, -0.95, 2), (10, 1.0, 2)])
def test_a_snippet_is_centred_if_it_has_the_data_and_else_is_cut_off(seconds, offset, kept):
    shape = sine_gaussian(300, 100, min(seconds, 2) / 10)
    samples = np.array([white(seconds, [(seconds / 2 + at, shape)], RATE, seed) for seed, at in enumerate([0, offset])])
    result = observe(make_config(snippet_rate=RATE, snippets=samples))
    assert result.glitches["snr"] == pytest.approx([300] * kept, rel=0.15)
    assert result.glitches["gps_time"] - result.triggers["trigger_time"].to_numpy() == pytest.approx(
        [0, offset][:kept], abs=0.05
    )
    assert ["cut off" in reason for reason in result.skipped["reason"]] == [True] * (2 - kept)


def test_a_span_that_cannot_be_searched_is_listed_and_is_not_live(tmp_path):
    samples = white(100, rate=RATE) * np.repeat([1, 4], 50 * RATE)
    result = observed(strain=write_strain(tmp_path, samples, rate=RATE))
    ((start, reason),) = skipped(result)
    assert start == result.live[0, 1] - T0 < 50 < result.live[1, 0] - T0
    assert "not searched: a step in the noise level" in reason


def test_noise_is_never_cut_off():
    result = observe(make_config(snippet_rate=RATE, snippets=np.random.default_rng(0).standard_normal((1500, RATE))))
    assert not len(result.skipped)
