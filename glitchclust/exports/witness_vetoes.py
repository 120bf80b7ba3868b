"""The witnesses' veto segments, in the formats of the families' own."""

from collections.abc import Container
from pathlib import Path

import numpy as np
import pandas as pd

from glitchclust.base import intervals
from glitchclust.base.csv_out import write_csv
from glitchclust.exports.files import ANY_DETECTOR, file_stems, write_flag, write_segments
from glitchclust.inputs.auxiliary.names import channel_key
from glitchclust.runs.witnesses import WITNESS, Witnesses

FOLDER = "witness_vetoes"


def write_witness_vetoes(found: Witnesses, families: Container[str], detector: str, pad: float, out: Path) -> None:
    """A flag for each witness of these families, widened by `pad` seconds at each end, and a table of them all."""
    vetoes = [
        (family, channel, sighting)
        for family, findings in found.families.items()
        for channel, sighting in findings.sightings.items()
        if family in families and sighting.verdict == WITNESS
    ]
    if not vetoes:
        return
    (out / FOLDER).mkdir()
    family_stems, rows = file_stems(found.families), []
    # A name's colon and dash need no digest to stand for them, unless two channels differ in nothing else.
    plain = pd.Series({channel: channel_key(channel) for _, channel, _ in vetoes})
    spelling = plain.mask(plain.duplicated(keep=False), plain.index.to_series())
    channel_stems = file_stems(spelling)
    for family, channel, sighting in vetoes:
        stem = f"{family_stems[family]}-{channel_stems[spelling[channel]]}"
        active = intervals.intersect((sighting.vetoes + [-pad, pad]).round(6), sighting.known)
        description = f"Times at which {channel} witnesses the family {family}"
        flag = out / FOLDER / f"{stem}.json"
        write_flag(detector or ANY_DETECTOR, f"GLITCHCLUST-{stem}", description, sighting.known, active, flag)
        write_segments(active, out / FOLDER / f"{stem}.txt")
        rows.append((family, channel, stem, np.diff(active).sum(), np.diff(sighting.known).sum()))
    write_csv(
        pd.DataFrame(rows, columns=["family", "channel", "file", "dead_time", "live_time"]), out / f"{FOLDER}.csv"
    )
