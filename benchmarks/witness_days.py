"""The challenge's days with auxiliary channels, each made and clustered once and then kept."""

import sys
from pathlib import Path

import numpy as np
from sets import CHALLENGE, STORE

import glitchclust

sys.path.append(str(CHALLENGE))
import day  # noqa: E402


def make_day(seed: int, varied: bool = False, channels: int = 300) -> Path:
    """A varied day has the same glitches as the plain one, and other shares, lags and scatters."""
    folder = STORE / f"day-{seed}-{channels}{'-varied' * varied}"
    if not (folder / "answers.csv").exists():
        rng = np.random.default_rng(seed)
        others = [
            (label, min(share * rng.uniform(0.6, 1.5), 1), rng.uniform(-2, 2), scatter * 2 ** rng.uniform(-1, 1), rate)
            for label, share, _, scatter, rate in day.WITNESSES
        ]
        day.write_day(folder, seed, channels, others if varied else day.WITNESSES)
    return folder


def clustered(seed: int) -> Path:
    folder = STORE / f"day-{seed}-run"
    if not folder.exists():
        glitchclust.run(snippets=make_day(seed) / "snippets.h5", out=folder, workers=1)
    return folder
