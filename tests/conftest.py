import os
import sys

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture
def forking(monkeypatch):
    """Work is shared among up to four processes, whatever the cores, and although earlier tests left idle threads."""
    if sys.platform != "linux":
        pytest.skip("only Linux forks")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(4))
    monkeypatch.setattr("glitchclust.base.parallel.can_fork", lambda: True)
