"""The history of a chain of runs, as it is returned and drawn. docs/history.md lists the columns."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, repr=False)
class History:
    rates: pd.DataFrame  # history.csv: a row for each family and run
    changes: pd.DataFrame  # changes.csv
    levels: pd.DataFrame  # family, start, end, rate: the steady stretches between the changes
    families: pd.DataFrame  # family, number, count, first_seen, last_seen; largest first
    runs: pd.DataFrame  # run, start, end, live_time, glitches; in order

    def __repr__(self) -> str:
        return f"<History: {len(self.runs)} runs, {len(self.families)} families, {len(self.changes)} changes>"
