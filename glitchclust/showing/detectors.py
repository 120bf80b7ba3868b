"""Which detectors are shown, and the strain that was given for each."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from glitchclust.base import intervals
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import HDF5_SUFFIXES
from glitchclust.config.parsing import make_config
from glitchclust.inputs.strain.file import is_strain
from glitchclust.inputs.strain.lists import list_inputs
from glitchclust.inputs.strain.opening import open_series, open_strain
from glitchclust.inputs.strain.source import StrainSource
from glitchclust.runs.run import Run
from glitchclust.showing.listing import Runs, meant_by, same_detector
from glitchclust.showing.recording import holding, span_around


@dataclass(frozen=True)
class Wanted:
    name: str  # of the detector; empty for whichever the runs or the strain are of
    inputs: tuple[Any, ...] = ()  # strain
    channels: tuple[str | None, ...] = ()  # to try in turn; None is the only one

    def source(self, time: float) -> StrainSource | None:
        if not self.inputs:
            return None
        for channel in self.channels[:-1]:
            with suppress(GlitchclustError):
                return holding(open_strain(self.inputs, channel, self.name, span=span_around(time)), time)
        return holding(open_strain(self.inputs, self.channels[-1], self.name, span=span_around(time)), time)


def nearest_first(runs: Runs, time: float) -> Runs:
    return dict(sorted(runs.items(), key=lambda named: _seconds_from(named[1], time)))


def detectors_at(runs: Runs, time: float, strain: Any, channels: list[str], detector: str) -> list[Wanted]:
    """Those of the strain, if it is given, and else of the runs that cover the time. That of a run comes first."""
    nearest = list(nearest_first(runs, time).values())
    if strain is None:
        covering = [run.detector for run in nearest if run.detector and intervals.contains(run.coverage, time)]
        if detector or len(set(covering)) < 2:
            return [Wanted(detector)]
        return [Wanted(name) for name in dict.fromkeys([*filter(None, meant_by(runs, time)["detector"]), *covering])]
    inputs = make_config(strain=strain).strain
    if channels:
        named = [
            Wanted(detector or channel.partition(":")[0] * (channel[2:3] == ":"), inputs, (channel,))
            for channel in channels
        ]
        if len({one.name for one in named}) < len(named):
            raise GlitchclustError(f"give one channel for each detector, not {' and '.join(channels)}")
        return named
    names = [detector] if detector else _detectors_in(inputs, time)
    order = [run.detector for run in nearest] + names
    return [
        Wanted(
            name,
            inputs,
            (*dict.fromkeys(run.channel for run in nearest if run.channel and same_detector(run.detector, name)), None),
        )
        for name in sorted(names, key=order.index)
    ]


def _detectors_in(inputs: tuple[Any, ...], time: float) -> list[str]:
    """If there are several; a file that cannot be read is named when the strain is opened."""
    start, end = span_around(time)
    found = set()
    for path, claimed in list_inputs(inputs, (*HDF5_SUFFIXES, ".gwf")).items():
        if claimed is None or (claimed[0] < end and claimed[1] > start):
            with suppress(GlitchclustError):
                file = open_series(path)
                names = file.names_for(None)
                found |= {file.detector(name) for name in list(filter(is_strain, names)) or names}
    return sorted(found - {""}) if len(found - {""}) > 1 else [""]


def _seconds_from(run: Run, time: float) -> float:
    return float(np.maximum(run.coverage[:, 0] - time, time - run.coverage[:, 1]).clip(0).min(initial=np.inf))
