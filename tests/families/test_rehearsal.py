from unittest.mock import MagicMock

import pytest

from glitchclust.families import rehearsal
from glitchclust.grouping import counting
from glitchclust.mixture import gibbs, split_merge, tables
from glitchclust.waveform import likelihood


def test_the_rehearsal_compiles_what_a_run_calls():
    rehearsal.rehearse()
    for kernel in tables._fill, gibbs.serve, gibbs.reseat, split_merge.split_merge:
        assert len(kernel.signatures) == 1
    rehearsal.rehearse_the_rest()
    assert counting.deepest_valley.signatures and likelihood._best_fits.signatures


@pytest.mark.parametrize(("workers", "cold", "started"), [(2, True, 1), (1, True, 0), (2, False, 0)])
def test_a_process_starts_only_for_a_first_run_and_ends_with_a_failed_one(workers, cold, started, monkeypatch):
    popen = MagicMock(**{"return_value.__exit__.return_value": False})
    monkeypatch.setattr(rehearsal.subprocess, "Popen", popen)
    monkeypatch.setattr(rehearsal, "awaits_caching", lambda _: cold)
    with pytest.raises(KeyboardInterrupt), rehearsal.sampler_compiling(workers):
        raise KeyboardInterrupt
    assert popen.call_count == popen.return_value.__enter__.return_value.kill.call_count == started
