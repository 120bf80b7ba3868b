"""The little of a run that its history needs, which is quick to read."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from glitchclust.families.digest import GLITCH_COLUMNS
from glitchclust.families.parts import NO_PART, UNTRACED
from glitchclust.families.recent import Recent
from glitchclust.runs.coverage import coverage
from glitchclust.runs.run import Run
from glitchclust.runs.store import opened
from glitchclust.runs.stored.lineage_schema import LINEAGE, RECENT, RECURRENCES
from glitchclust.signal.spectra import NoiseSpectra
from glitchclust.timing.recurrence import Recurrence


@dataclass(frozen=True)
class Outline:
    source: Run | Path
    title: str  # for messages
    detector: str
    identity: int
    ancestors: np.ndarray  # the identities of the runs before it
    parts: pd.DataFrame
    could_found: bool  # False for a run of `classify`
    coverage: np.ndarray  # (segments, 2); none without times
    times: np.ndarray  # (glitches,)
    part: np.ndarray  # (glitches,)
    glitches: dict[str, np.ndarray]  # the GLITCH_COLUMNS
    spectra: NoiseSpectra
    recurrences: dict[str, Recurrence]  # formats 1 and 2 kept none
    looks_like: dict[str, str]
    # For a series that recorded no identities: the part of each glitch and of each reference, by its time and SNR.
    marks: pd.Series
    reference_marks: pd.Series

    @property
    def untraced(self) -> bool:
        """Whether no run before it is known by its identity."""
        return bool((self.ancestors == UNTRACED).all())

    def inherited(self) -> Recent:
        with opened(self.source) as file:
            return RECENT.restored(file["inherited"]["recent"])


def read_outline(source: Run | Path, title: str) -> Outline:
    with opened(source) as file:
        lineage = LINEAGE.restored(file["traced"])
        catalog = file["inherited"]
        clusters = file["clusters"]
        times = file["assignments"]["gps_time"] if file["has_times"] else np.full(len(lineage.part), np.nan)
        marks = references = pd.Series([], dtype=np.int64)
        if (catalog["chain"] == UNTRACED).all():
            marks = _marks(file["glitches"], lineage.part)
            references = _marks(catalog["references"], catalog["parts"]["id"][catalog["part"]])
        return Outline(
            source=source,
            title=title,
            detector=file["detector"],
            identity=lineage.identity,
            ancestors=catalog["chain"],
            parts=lineage.parts,
            could_found=("sampling" in file and file["sampling"] is not None) or not len(times),
            coverage=coverage(file["live"], times),
            times=times,
            part=lineage.part,
            glitches={name: file["assignments"][name] for name in GLITCH_COLUMNS},
            spectra=NoiseSpectra(file["spectra"]["spans"], file["spectra"]["asd"]),
            recurrences=RECURRENCES.restored(file["recurrences"]) if "recurrences" in file else {},
            looks_like=dict(zip(clusters["name"], clusters["looks_like"], strict=True))
            if "looks_like" in clusters
            else {},
            marks=marks,
            reference_marks=references,
        )


def _marks(glitches: Any, part: np.ndarray) -> pd.Series:
    time, snr = (glitches["values"][:, list(glitches["value_names"]).index(name)] for name in ("gps_time", "snr"))
    marks = pd.Series(part, time.view(np.int64) ^ snr.view(np.int64).byteswap())
    return marks[(part != NO_PART) & ~marks.index.duplicated()]
