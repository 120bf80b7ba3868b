"""Strain in HDF5, as GWOSC and gwpy write it. Only the samples asked for are read."""

import re
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from glitchclust.base.files import reading, stamp
from glitchclust.base.records import Series
from glitchclust.inputs.strain.file import Channel, StrainFile, channel_of, crop, failed_segments, rate_of

_GWOSC_STRAIN = "strain/Strain"
_GWOSC_MASKS = {
    "quality/simple/DQmask": "quality/simple/DQShortnames",
    "quality/injections/Injmask": "quality/injections/InjShortnames",
}


@dataclass(frozen=True, eq=False)
class Hdf5File(StrainFile):
    sample_rate: float

    def read(self, frame: int, start: float, end: float) -> Series:
        with reading(self.path, "HDF5"), h5py.File(self.stamp[0]) as file:
            return crop(float(self.frames[frame, 0]), self.sample_rate, file[self.key], start, end)


def channels(path: Path) -> list[Channel]:
    with reading(path, "HDF5"), h5py.File(path) as file:
        return list(_time_series(file, path))


def open_channel(path: Path, channel: Channel) -> Hdf5File:
    with reading(path, "HDF5"), h5py.File(path) as file:
        key = _time_series(file, path)[channel]
        start, rate = _time_axis(file[key])
        flags: dict[str, np.ndarray] = {}
        for mask, names in _GWOSC_MASKS.items():
            if mask in file:
                series = Series(*_time_axis(file[mask]), file[mask][()])
                flags |= failed_segments(series, dict(enumerate(file[names].asstr()[()])))
        return Hdf5File(path, stamp(path), key, np.array([[start, start + len(file[key]) / rate]]), flags, rate)


def _time_series(file: h5py.File, path: Path) -> dict[Channel, str]:
    """The dataset of each channel."""
    if _GWOSC_STRAIN in file:
        return {channel_of(_gwosc_name(file, path), path): _GWOSC_STRAIN}
    keys: list[str] = []
    file.visit(keys.append)
    series = filter(lambda key: _is_gwpy_series(file[key]), keys)
    return {channel_of(str(file[key].attrs.get("channel", key)), path): key for key in series}


def _gwosc_name(file: h5py.File, path: Path) -> str:
    """The name that the same data has in GWOSC's frame files, where that can be known."""
    name = "Strain"
    if "strain/GWOSCmeta" in file:
        name = file["strain/GWOSCmeta"].asstr()[()]
    elif release := re.search(r"GWOSC_.*?(\d+KHZ_R\d+)", path.name):
        name = f"GWOSC-{release[1]}_STRAIN"
    return f"{file['meta/Detector'].asstr()[()]}:{name}" if "meta/Detector" in file else name


def _is_gwpy_series(node: h5py.HLObject) -> bool:
    is_vector = isinstance(node, h5py.Dataset) and node.ndim == 1 and node.dtype.kind in "fiu"
    return is_vector and {"x0", "dx"} <= set(node.attrs) and node.attrs.get("xunit", "s") == "s"


def _time_axis(dataset: h5py.Dataset) -> tuple[float, float]:
    """The start and the sample rate."""
    start, spacing = ("x0", "dx") if "x0" in dataset.attrs else ("Xstart", "Xspacing")
    return float(dataset.attrs[start]), rate_of(float(dataset.attrs[spacing]))
