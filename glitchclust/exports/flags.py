"""Data-quality flags, in the formats that gwpy, PyCBC and the segment database read."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from glitchclust import __version__
from glitchclust.base import intervals

SEGMENTS = "segments.xml"
DEFINER = "veto_definer.xml"
WHOLE_SECONDS = "whole_seconds"

_VERSION = 1
_WITNESSED = 2  # categories of a veto definer
_STATISTICAL = 4  # PyCBC calls this CAT_3, as it keeps 3 for hardware injections


@dataclass(frozen=True)
class Flag:
    stem: str  # of its files and its name
    description: str
    known: np.ndarray  # (segments, 2)
    active: np.ndarray  # (segments, 2)
    from_strain: bool  # if not, it comes from auxiliary channels
    figures: dict[str, float]  # its efficiency and dead time; NaN where they are not known

    @property
    def name(self) -> str:
        return f"GLITCHCLUST-{self.stem}"


def write_flags(flags: Sequence[Flag], detector: str, spared: np.ndarray, folder: Path) -> None:
    """Each as the segment database's JSON, as text, and as text in whole seconds that keep clear of `spared` (n, 2)."""
    for flag in flags:
        (folder / WHOLE_SECONDS).mkdir(parents=True, exist_ok=True)
        (folder / f"{flag.stem}.json").write_text(json.dumps(_as_json(flag, detector)), encoding="utf-8")
        hint = f"fromsegwizard needs coltype=float for this file, but not for {WHOLE_SECONDS}/{flag.stem}.txt"
        np.savetxt(folder / f"{flag.stem}.txt", flag.active, "%.6f", header=f"start end\n{hint}")
        whole = intervals.subtract(_in_whole_seconds(flag.active), _in_whole_seconds(spared))
        lines = np.column_stack([np.arange(len(whole)), whole, np.diff(whole)])
        np.savetxt(folder / WHOLE_SECONDS / f"{flag.stem}.txt", lines, "%d", "\t", header="seg start stop duration")


def write_tables(flags: Sequence[Flag], detector: str, folder: Path) -> None:
    """All the flags as LIGO_LW segment tables, and a veto definer for them."""
    if not flags:
        return
    from igwn_ligolw import ligolw, lsctables, utils
    from igwn_ligolw.utils.segments import LigolwSegmentList, LigolwSegments
    from igwn_segments import segment

    # No user, host or date is recorded.
    process = lsctables.Process(**dict.fromkeys(lsctables.Process.__slots__))
    process.program = "glitchclust"
    process.version = __version__
    process.process_id = 0

    def document() -> ligolw.Document:
        root = ligolw.Document()
        root.appendChild(ligolw.LIGO_LW()).appendChild(lsctables.ProcessTable.new()).append(process)
        return root

    def as_segments(spans: np.ndarray) -> list[segment]:
        return [segment(*(lsctables.LIGOTimeGPS(f"{edge:.6f}") for edge in span)) for span in spans.tolist()]

    tables = document()
    definer = document()
    rows = definer.childNodes[0].appendChild(lsctables.VetoDefTable.new())
    with LigolwSegments(tables, process) as lists:
        for flag in flags:
            common = {"name": flag.name, "version": _VERSION, "comment": flag.description}
            lists.add(LigolwSegmentList(as_segments(flag.active), as_segments(flag.known), {detector}, **common))
            if len(flag.known):
                span = {"start_time": math.floor(flag.known.min()), "end_time": math.ceil(flag.known.max())}
                category = _STATISTICAL if flag.from_strain else _WITNESSED
                rows.appendRow(process_id=0, ifo=detector, category=category, start_pad=0, end_pad=0, **span, **common)
    for name, root in {SEGMENTS: tables, DEFINER: definer}.items():
        with (folder / name).open("wb") as file:
            utils.write_fileobj(root, file)


def _as_json(flag: Flag, detector: str) -> dict[str, object]:
    metadata = {
        "flag_description": flag.description,
        "active_indicates_ifo_badness": True,
        "source": "strain" if flag.from_strain else "auxiliary channels",
        **{name: None if math.isnan(value) else value for name, value in flag.figures.items()},
    }
    segments = {"known": flag.known.tolist(), "active": flag.active.tolist()}
    return {"ifo": detector, "name": flag.name, "version": _VERSION, **segments, "metadata": metadata}


def _in_whole_seconds(segments: np.ndarray) -> np.ndarray:
    return np.column_stack([np.floor(segments[:, 0]), np.ceil(segments[:, 1])])
