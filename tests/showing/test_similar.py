import numpy as np
import pytest
from edited_runs import changed
from exported_runs import GLITCHES, two_family_run
from simulated_runs import demo_run, simulated
from strain_files import T0

import glitchclust
from glitchclust import GlitchclustError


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
