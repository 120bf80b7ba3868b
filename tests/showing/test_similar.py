import numpy as np
import pytest
from edited_runs import changed
from exported_runs import GLITCHES, two_family_run
from glitchclust.waveform.likeness import concentration, loudest_tiles, mismatches
from simulated_runs import demo_run, simulated
from strain_files import T0

import glitchclust
from glitchclust import GlitchclustError
from glitchclust.waveform.likelihood import spectra_of


def pulse(rate, frequency=100, q=8, delay=0.0):
    time = np.arange(2 * rate) / rate - 1 - delay
    wave = np.exp(-((2 * np.pi * frequency * time / q) ** 2)) * np.cos(2 * np.pi * frequency * time)
    return (wave / np.linalg.norm(wave))[None]


def test_the_nearest_are_of_the_same_true_family():
    run = demo_run()
    labels, hits = simulated("demo", 300)[1][run.assignments["snippet"]], []
    for row in np.flatnonzero(run.glitches["snr"] > 10)[::12]:
        table = glitchclust.similar(run, run.assignments["gps_time"][row], count=5)
        assert len(table) == 5 and row not in set(table["row"])
        assert table["similarity"].is_monotonic_decreasing and table["similarity"].between(0, 1).all()
        np.testing.assert_array_equal(table[["gps_time", "cluster"]], run.assignments.iloc[table["row"], :2])
        hits.append(labels[table["row"]] == labels[row])
    assert np.mean(hits) > 0.9


def test_runs_that_overlap_give_each_glitch_once_whatever_their_rate_and_likelihood(run, run_dir):
    inputs = {"strain": run.config.strain, "triggers": run.config.triggers}
    other = two_family_run(**inputs, signal={"sample_rate": 1024}, model={"likelihood": "templates"})
    alone = glitchclust.similar(run_dir, T0 + 10.3, 100)
    assert len(alone) == len(GLITCHES) - 1 and set(alone["run"]) == {str(run_dir)}
    for runs in ([run, other, run_dir], [other, run]):
        table = glitchclust.similar(runs, T0 + 10.3, 100)
        assert set(table["run"]) == {"1"}
        np.testing.assert_allclose(sorted(table["gps_time"]), sorted(alone["gps_time"]), atol=0.005, rtol=0)
    # Another detector's glitch at the same time is another glitch.
    table = glitchclust.similar([run, changed(other, detector="V1")], run.times[0], 100)
    assert len(table) == 2 * len(GLITCHES) - 1
    assert table["detector"][0] == "V1" and table["gps_time"][0] == pytest.approx(T0 + 10.3, abs=0.005)


def test_the_views_ignore_sign_delay_and_sample_rate():
    fine = spectra_of(pulse(4096))
    coarse = np.pad(spectra_of(-pulse(1024, delay=0.25)), ((0, 0), (0, 3072)))
    np.testing.assert_allclose(loudest_tiles(coarse), loudest_tiles(fine), atol=0.03)
    np.testing.assert_allclose(concentration(coarse), concentration(fine), atol=1e-3)
    assert mismatches(fine, coarse) == pytest.approx(0, abs=1e-4)
    # An analytic tile takes at most half of a real waveform's energy.
    assert 0.85 < loudest_tiles(fine).max() / 0.5**0.5 <= 1


def test_the_mismatch_is_that_of_a_plain_correlation():
    first, second = pulse(1024), pulse(1024, 120, 5, 0.1)
    overlap = np.abs(np.correlate(first[0], second[0], "full")).max()
    assert mismatches(spectra_of(first), spectra_of(second)) == pytest.approx(1 - overlap, abs=1e-6)


def test_bad_questions_are_refused(run):
    with pytest.raises(GlitchclustError, match="nearest is at"):
        glitchclust.similar(run, T0 + 15)
    for count in (-1, 2.5):
        with pytest.raises(GlitchclustError, match="whole number"):
            glitchclust.similar(run, T0 + 10.3, count)
    assert list(glitchclust.similar(run, T0 + 10.3, 0).columns[:3]) == ["gps_time", "cluster", "similarity"]


def test_other_glitches_at_the_same_made_up_times_are_all_listed(run):
    louder = run.glitches.take(np.arange(len(GLITCHES)))
    louder["snr"][:] *= 2
    assert len(glitchclust.similar([run, changed(run, glitches=louder)], run.times[0], 100)) == 2 * len(GLITCHES) - 1
