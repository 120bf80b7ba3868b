"""Strain in HDF5, as GWOSC, gwpy and PyCBC write it. Only the samples asked for are read."""

import re
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from glitchclust.base.files import reading, stamp
from glitchclust.base.records import Series
from glitchclust.inputs.strain.chunks import read_slice
from glitchclust.inputs.strain.file import Channel, StrainFile, channel_of, failed_segments, rate_of, sample_range

_GWOSC_STRAIN = "strain/Strain"
_GWOSC_MASKS = {
    "quality/simple/DQmask": "quality/simple/DQShortnames",
    "quality/injections/Injmask": "quality/injections/InjShortnames",
}
# The attributes for the start and the spacing that gwpy, GWOSC and PyCBC write.
_AXES = (("x0", "dx"), ("Xstart", "Xspacing"), ("start_time", "delta_t"))


@dataclass(frozen=True, eq=False)
class Hdf5File(StrainFile):
    datasets: tuple[str, ...]  # one for each frame; `key` is the first

    def read(self, frame: int, start: float, end: float) -> Series:
        origin, key = float(self.frames[frame, 0]), self.datasets[frame]
        with reading(self.path, "HDF5"), h5py.File(self.stamp[0]) as file:
            first, stop = sample_range(origin, self.sample_rate, len(file[key]), start, end)
            samples = read_slice(file[key], (self.stamp, key), first, stop)
        return Series(origin + first / self.sample_rate, self.sample_rate, samples)


def channels(path: Path) -> list[Channel]:
    with reading(path, "HDF5"), h5py.File(path) as file:
        return list(_time_series(file, path))


def open_channel(path: Path, channel: Channel) -> Hdf5File:
    with reading(path, "HDF5"), h5py.File(path) as file:
        keys = {found.name: keys for found, keys in _time_series(file, path).items()}[channel.name]
        flags: dict[str, np.ndarray] = {}
        for mask, names in _GWOSC_MASKS.items():
            if mask in file:
                series = Series(*_time_axis(file[mask]), file[mask][()])
                flags |= failed_segments(series, dict(enumerate(file[names].asstr()[()])))
        rate, frames = _time_axis(file[keys[0]])[1], np.array([_span(file[key]) for key in keys])
        return Hdf5File(path, stamp(path), keys[0], rate, frames, flags, tuple(keys))


def _time_series(file: h5py.File, path: Path) -> dict[Channel, list[str]]:
    """The datasets of each channel, in order of time."""
    if _GWOSC_STRAIN in file:
        return {channel_of(_gwosc_name(file, path), path): [_GWOSC_STRAIN]}
    keys: list[str] = []
    file.visit(keys.append)
    named: dict[str, list[str]] = {}
    for key in sorted((key for key in keys if _is_series(file[key])), key=lambda key: _time_axis(file[key])):
        # A group that is named for its GPS time holds a stretch of the same channel as its neighbours.
        place = re.sub(r"[^/]*\d{9}[^/]*/|/[\d._-]*\d{9}[\d._-]*$", "", key)
        named.setdefault(str(file[key].attrs.get("channel", place)), []).append(key)
    series = {}
    for name, own in named.items():
        channel = channel_of(name, path)
        if _is_one_series([file[key] for key in own]):
            series[channel] = own
        else:  # say, a raw and a filtered copy: the user chooses by the dataset's name
            series |= {Channel(key, channel.detector): [key] for key in own}
    return series


def _is_one_series(datasets: list[h5py.Dataset]) -> bool:
    """Whether they have one rate, and no two begin together."""
    starts, rates = zip(*map(_time_axis, datasets), strict=True)
    return len(set(rates)) == 1 and len(set(starts)) == len(starts)


def _gwosc_name(file: h5py.File, path: Path) -> str:
    """The name that the same data has in GWOSC's frame files, where that can be known."""
    name = "Strain"
    if "strain/GWOSCmeta" in file:
        name = file["strain/GWOSCmeta"].asstr()[()]
    elif release := re.search(r"GWOSC_.*?(\d+KHZ_R\d+)", path.name):
        name = f"GWOSC-{release[1]}_STRAIN"
    return f"{file['meta/Detector'].asstr()[()]}:{name}" if "meta/Detector" in file else name


def _is_series(node: h5py.HLObject) -> bool:
    is_vector = isinstance(node, h5py.Dataset) and node.ndim == 1 and node.dtype.kind in "fiu"
    has_axis = any(start in node.attrs and spacing in node.attrs for start, spacing in _AXES)
    return is_vector and has_axis and node.attrs.get("xunit", "s") == "s"


def _time_axis(dataset: h5py.Dataset) -> tuple[float, float]:
    """The start and the sample rate."""
    start, spacing = next((axis for axis in _AXES if axis[1] in dataset.attrs), _AXES[1])
    return float(dataset.attrs[start]), rate_of(float(dataset.attrs[spacing]))


def _span(dataset: h5py.Dataset) -> tuple[float, float]:
    start, rate = _time_axis(dataset)
    return start, start + len(dataset) / rate
