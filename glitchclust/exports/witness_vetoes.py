"""The witnesses' veto segments, in the formats of the families' own."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from glitchclust.base import intervals
from glitchclust.base.csv_out import write_csv
from glitchclust.chirps.screen import SPARED, spared_spans
from glitchclust.exports.files import ANY_DETECTOR, file_stems
from glitchclust.exports.flags import Flag, write_flags, write_tables
from glitchclust.exports.vetoes import spared_near
from glitchclust.inputs.auxiliary.names import channel_key
from glitchclust.runs.run import Run
from glitchclust.runs.witnesses import Veto, Witnesses, union

FOLDER = "witness_vetoes"
COMBINED = "(any witness)"  # in place of a channel

Vetoes = dict[tuple[str, str], Veto]  # by family and channel
Times = Mapping[str, np.ndarray]  # of each family's members


def vetoes_of(found: Witnesses | None, times: Times, pad: float) -> Vetoes:
    """Of each witness of these families, then of all a family's together, widened by `pad` seconds at each end."""
    return {
        (family, channel): veto.padded(pad)
        for family, own in (found.vetoes if found else {}).items()
        if family in times
        for channel, veto in (own | {COMBINED: union(own.values())}).items()
    }


def active_times(vetoes: Vetoes) -> np.ndarray:
    return np.vstack([np.zeros((0, 2)), *(veto.active for veto in vetoes.values())])


def write_witness_flags(
    vetoes: Vetoes, times: Times, stems: Mapping[str, str], detector: str, spared: np.ndarray, out: Path
) -> list[Flag]:
    """Write the flags, without the `spared` segments (n, 2), and a table of them. `stems` are the families'."""
    if not vetoes:
        return []
    channel_stems = _channel_stems({channel for _, channel in vetoes} - {COMBINED}) | {COMBINED: "ANY-WITNESS"}
    flags = []
    for (family, channel), veto in vetoes.items():
        if veto.held_out is not None:
            veto = replace(veto, held_out=intervals.subtract(veto.held_out, spared))
        held_out = veto.held_out_figures(times[family])
        active = intervals.subtract(veto.active, spared)
        dead_time = float(np.diff(active).sum())
        live_time = float(np.diff(veto.known).sum())
        figures = {
            "dead_time": dead_time,
            "live_time": live_time,
            "dead_share": dead_time / live_time,
            "efficiency": held_out.efficiency,
            "held_out_dead_share": held_out.dead_share,
        }
        who = "any of its witnesses sees" if channel == COMBINED else f"{channel} witnesses"
        stem = f"{stems[family]}-{channel_stems[channel]}"
        flags.append(Flag(stem, f"Times at which {who} the family {family}", veto.known, active, False, figures))
    write_flags(flags, detector, spared, out / FOLDER)
    table = pd.DataFrame(list(vetoes), columns=["family", "channel"])
    write_csv(table.join(pd.DataFrame([{"file": one.stem, **one.figures} for one in flags])), out / f"{FOLDER}.csv")
    return flags


def write_witness_vetoes(found: Witnesses, times: Times, detector: str, run: Run | None, out: Path) -> None:
    """All that `export` writes of the witnesses. Without the `run` of the glitches, none can be spared."""
    vetoes = vetoes_of(found, times, 0.0)
    spared = np.zeros((0, 2))
    if run and vetoes:
        table = spared_near(run, active_times(vetoes))
        write_csv(table, out / SPARED)
        spared = spared_spans(table)
    detector = detector or ANY_DETECTOR
    write_tables(write_witness_flags(vetoes, times, file_stems(times), detector, spared, out), detector, out)


def _channel_stems(channels: set[str]) -> dict[str, str]:
    """A name's colon and dash need no digest to stand for them, unless two channels differ in nothing else."""
    plain = pd.Series({channel: channel_key(channel) for channel in channels})
    spelling = plain.mask(plain.duplicated(keep=False), plain.index.to_series())
    return spelling.map(file_stems(spelling)).to_dict()
