"""The share of a run that more cores cannot shorten, from py-spy's samples of a run with one worker."""

import sys
from collections import Counter
from pathlib import Path

from sets import inputs
from speed_inputs import glitches
from stopwatch import command, flags, heading, row

_RATE = 100


def cores() -> None:
    _shares(strain=False)


def cores_strain() -> None:
    _shares(strain=True)


def _shares(strain: bool) -> None:
    words = ["run", *flags(inputs(glitches(20_000, strain))), "--workers", 1, "--out", "run", "--overwrite"]
    busy, locked = _sampled(words), _sampled(words, "--gil")
    total = busy.total()
    heading(
        f"20,000 {'glitches in strain' if strain else 'snippets'}, one worker",
        "Time",
        "Share",
        "Of it with Python's lock",
    )
    for stage in "Measuring", "Later stages, in threads", "Serial":
        row(stage, f"{busy[stage]:.1f} s", f"{busy[stage] / total:.1%}", f"{locked[stage]:.1f} s")
    # Each process that measures has a lock of its own.
    fixed = busy["Serial"] + locked["Later stages, in threads"]
    heading("Serial or under the one lock", *(f"Speed-up on {count} cores" for count in (2, 8, 32)))
    row(f"{fixed / total:.1%}", *(f"{total / (fixed + (total - fixed) / count):.1f}×" for count in (2, 8, 32)))


def _sampled(words: list[object], *options: str) -> Counter[str]:
    """Seconds in each stage."""
    spy = str(Path(sys.executable).with_name("py-spy"))
    command(*words, under=(spy, "record", "-f", "raw", "-r", str(_RATE), "-o", "samples.txt", *options, "--"))
    stages: Counter[str] = Counter()
    for line in Path("samples.txt").read_text().splitlines():
        stack, count = line.rsplit(" ", 1)
        if "_stored (" in stack or ("__call__ (" in stack and "pieces.py" in stack):
            stage = "Measuring"
        else:
            stage = "Later stages, in threads" if "_worker (" in stack else "Serial"
        stages[stage] += int(count) / _RATE
    return stages
