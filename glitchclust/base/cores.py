"""How many cores we may use."""

import os
from functools import cache

from loky import cpu_count

_LIMITS = "OMP_NUM_THREADS", "PYTHON_CPU_COUNT"  # how batch systems say what a job was given


def cores(workers: int | None = None) -> int:
    """As many as are asked for, within the affinity and the container's quota. None also heeds the environment."""
    if workers is None:
        stated = [os.environ.get(name, "").split(",")[0].strip() for name in _LIMITS]
        workers = min((int(text) for text in stated if text.isdecimal() and int(text)), default=None)
    return min(workers or _usable(), _usable())


@cache
def _usable() -> int:
    return cpu_count()
