"""The little of a run that its history needs, which is quick to read."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from glitchclust.families.parts import NO_PART, UNTRACED
from glitchclust.runs.coverage import coverage
from glitchclust.runs.store import opened
from glitchclust.runs.stored.lineage_schema import LINEAGE
from glitchclust.runs.stored.nodes import Node


@dataclass(frozen=True)
class Outline:
    folder: Path
    detector: str
    identity: int
    chain: np.ndarray  # the identities of the runs before it
    parts: pd.DataFrame
    could_found: bool  # False for a run of `classify`
    coverage: np.ndarray  # (segments, 2); none without times
    times: np.ndarray  # (glitches,)
    part: np.ndarray  # (glitches,)
    episode: np.ndarray  # (glitches,)
    # For a chain that recorded no identities: the part of each glitch and of each reference, by its time and SNR.
    marks: pd.Series
    reference_marks: pd.Series

    @property
    def untraced(self) -> bool:
        """Whether no run before it is known by its identity."""
        return bool((self.chain == UNTRACED).all())


def read_outline(folder: Path) -> Outline:
    with opened(folder) as file:
        lineage, catalog, table = LINEAGE.restored(file["traced"]), file["inherited"], file["assignments"]
        times = table["gps_time"] if file["has_times"] else np.full(len(lineage.part), np.nan)
        marks = references = pd.Series([], dtype=np.int64)
        if (catalog["chain"] == UNTRACED).all():
            marks = _marks(file["glitches"], lineage.part)
            references = _marks(catalog["references"], catalog["parts"]["id"][catalog["part"]])
        return Outline(
            folder=folder,
            detector=file["detector"],
            identity=lineage.identity,
            chain=catalog["chain"],
            parts=lineage.parts,
            could_found="sampling" in file or not len(times),
            coverage=coverage(file["live"], times),
            times=times,
            part=lineage.part,
            episode=table["episode"],
            marks=marks,
            reference_marks=references,
        )


def _marks(glitches: Node, part: np.ndarray) -> pd.Series:
    time, snr = (glitches["values"][:, list(glitches["value_names"]).index(name)] for name in ("gps_time", "snr"))
    marks = pd.Series(part, time.view(np.int64) ^ snr.view(np.int64).byteswap())
    return marks[(part != NO_PART) & ~marks.index.duplicated()]
