"""What became of each channel, and of each file that could not be read."""

import logging
from collections import defaultdict

import pandas as pd

from glitchclust.base.errors import GlitchclustError
from glitchclust.runs.witness_searches import CHANNEL_COLUMNS

log = logging.getLogger(__name__)

_MOST_WARNINGS = 20
_MOST_PROBLEMS = 3  # of one channel


class ChannelLog:
    def __init__(self, kind: str) -> None:
        self._kind = kind  # of the channels that were left out
        self._used: dict[str, tuple[str, int, float]] = {}
        self._problems: dict[str, list[str]] = defaultdict(list)
        self._warnings = 0

    def use(self, channel: str, kind: str, count: int, seconds: float) -> None:
        self._used[channel] = kind, count, seconds

    def complain(self, channel: str, problem: str) -> None:
        """`channel` is "" for a whole file."""
        problems = self._problems[channel]
        if channel and (problem in problems or len(problems) == _MOST_PROBLEMS):
            return
        problems.append(problem)
        self._warnings += 1
        if self._warnings <= _MOST_WARNINGS:
            log.warning("%s", f"{channel}: left out: {problem}" if channel else f"left out {problem}")
        elif self._warnings == _MOST_WARNINGS + 1:
            log.warning("more was left out: witness_channels.csv lists it all")

    def leave_out(self, channel: str, problem: str) -> None:
        """An earlier complaint is the likelier cause, and stands alone."""
        if channel not in self._problems:
            self.complain(channel, problem)

    def table(self, what: str) -> pd.DataFrame:
        """With no channel that was used it is an error, as it would pass for a search that found nothing."""
        unused = (self._kind, 0, 0.0)
        channels = self._used | {channel: unused for channel in self._problems if channel and channel not in self._used}
        rows = [(channel, *use, "; ".join(self._problems.get(channel, []))) for channel, use in channels.items()]
        rows += [("", *unused, problem) for problem in self._problems.get("", [])]
        if not self._used:
            cause = f"{rows[0][0]}: {rows[0][-1]}".removeprefix(": ") if rows else _NONE_FOUND
            raise GlitchclustError(f"no {what} can be used: {cause}")
        return pd.DataFrame(rows, columns=CHANNEL_COLUMNS)


_NONE_FOUND = "the files have none in the glitches' live time, or none that --channels and --detector ask for"
