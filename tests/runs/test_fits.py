from dataclasses import replace

import numpy as np
from simulated_runs import demo_run

from glitchclust.runs import fits


def test_fits_do_not_depend_on_how_the_members_are_shared_out(monkeypatch, forking):
    run = demo_run()
    members = {name: run.members(name) for name in run.prototypes}
    monkeypatch.setattr(fits, "_SHARE", 7)
    monkeypatch.setattr(fits, "_WORTH_A_WORKER", 1)
    observed = replace(run.observation, config=replace(run.config, workers=3))
    found = fits.fit_families(observed, run.space.embed(run.glitches), run.space.likelihood, members, {}, {})
    np.testing.assert_allclose(found.delay, run.delay, atol=1e-3)
    np.testing.assert_allclose(found.typicality, run.typicality)
    np.testing.assert_allclose(np.minimum(np.abs(found.overlap), 1), run.assignments["match"], atol=1e-6)
    for name, typical in run.prototypes.items():
        np.testing.assert_array_equal(found.prototypes[name].waveform, typical.waveform)
