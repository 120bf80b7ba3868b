"""Time series in HDF5, as GWOSC, gwpy and PyCBC write them. Only the samples asked for are read."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from glitchclust.base.files import reading, stamp
from glitchclust.base.records import Series
from glitchclust.inputs.strain.chunks import read_slice
from glitchclust.inputs.strain.file import (
    SeriesFile,
    StrainFile,
    channel_of,
    failed_segments,
    rate_of,
    sample_range,
)

_GWOSC_STRAIN = "strain/Strain"
_GWOSC_MASKS = {
    "quality/simple/DQmask": "quality/simple/DQShortnames",
    "quality/injections/Injmask": "quality/injections/InjShortnames",
}
# The attributes for the start and the spacing that GWOSC, gwpy and PyCBC write.
_AXES = (("Xstart", "Xspacing"), ("x0", "dx"), ("start_time", "delta_t"))


@dataclass(frozen=True, eq=False)
class Hdf5File(StrainFile):
    datasets: tuple[str, ...]  # one for each frame; `key` is the first

    def read(self, frame: int, start: float, end: float) -> Series:
        origin = float(self.frames[frame, 0])
        with reading(self.path, "HDF5"), h5py.File(self.stamp[0]) as file:
            dataset = file[self.datasets[frame]]
            first, stop = sample_range(origin, self.sample_rate, len(dataset), start, end)
            samples = read_slice(dataset, (self.stamp, self.datasets[frame]), first, stop)
        samples = samples.view(np.uint8) if samples.dtype == bool else samples
        return Series(origin + first / self.sample_rate, self.sample_rate, samples)


@dataclass(frozen=True)
class _Dataset:
    key: str
    start: float
    end: float
    sample_rate: float
    unit: str
    channel: str  # its attributes of these names; "" if it has none
    name: str

    @property
    def place(self) -> str:
        """Its key without GPS times: a group that is named for one holds a stretch of its neighbours' channel."""
        return re.sub(r"[^/]*\d{9}[^/]*/|/[\d._-]*\d{9}[\d._-]*$", "", self.key)


class Hdf5Series(SeriesFile):
    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path, "HDF5"), h5py.File(path) as file:
            self._stamp = stamp(path)
            self._flags = _gwosc_flags(file)
            if _GWOSC_STRAIN in file:
                self._series = {_gwosc_name(file, path): [_described(_GWOSC_STRAIN, file[_GWOSC_STRAIN])]}
            else:
                self._series = _by_channel(_all_series(file))
        self.channels = list(self._series)

    def names_for(self, wanted: str | None) -> list[str]:
        """A channel can also be asked for by where it is in the file."""
        return [wanted] if wanted and self._datasets(wanted) else self.channels

    def detector(self, name: str) -> str:
        first = self._datasets(name)[0]
        return _detector(first) or channel_of(name, self.path).detector

    def unit(self, name: str) -> str:
        return self._datasets(name)[0].unit

    def open(self, name: str) -> Hdf5File:
        datasets = self._datasets(name)
        keys = tuple(dataset.key for dataset in datasets)
        frames = np.array([(dataset.start, dataset.end) for dataset in datasets])
        return Hdf5File(self.path, self._stamp, keys[0], datasets[0].sample_rate, frames, self._flags, keys)

    def _datasets(self, name: str) -> list[_Dataset]:
        return self._series.get(name) or [
            one for datasets in self._series.values() for one in datasets if name in (one.key, one.place)
        ]


def _all_series(file: h5py.File) -> list[_Dataset]:
    """In order of time."""
    keys: list[str] = []
    file.visit(keys.append)
    found = [_described(key, node) for key in keys if _is_series(node := file[key])]
    return sorted(found, key=lambda dataset: dataset.start)


def _by_channel(datasets: list[_Dataset]) -> dict[str, list[_Dataset]]:
    uses = Counter(dataset.name for dataset in datasets)
    named: dict[str, list[_Dataset]] = {}
    for dataset in datasets:
        # A key at the top of the file is a name too, and stands unless other datasets share the stated one.
        stated = dataset.name if "/" in dataset.place or uses[dataset.name] > 1 else ""
        named.setdefault(dataset.channel or stated or dataset.place, []).append(dataset)
    series: dict[str, list[_Dataset]] = {}
    for name, own in named.items():
        # Otherwise, say, a raw and a filtered copy: the user chooses by the dataset's key.
        series |= {name: own} if _is_one_series(own) else {dataset.key: [dataset] for dataset in own}
    return series


def _is_one_series(datasets: list[_Dataset]) -> bool:
    """Whether they have one rate and one detector, and no two begin together."""
    kinds = {(dataset.sample_rate, _detector(dataset)) for dataset in datasets}
    return len(kinds) == 1 and len({dataset.start for dataset in datasets}) == len(datasets)


def _detector(dataset: _Dataset) -> str:
    detectors = (channel_of(name, Path()).detector for name in (dataset.channel, dataset.key, dataset.name))
    return next(filter(None, detectors), "")


def _gwosc_name(file: h5py.File, path: Path) -> str:
    """The name that the same data has in GWOSC's frame files, where that can be known."""
    name = "Strain"
    if "strain/GWOSCmeta" in file:
        name = file["strain/GWOSCmeta"].asstr()[()]
    elif release := re.search(r"GWOSC_.*?(\d+KHZ_R\d+)", path.name):
        name = f"GWOSC-{release[1]}_STRAIN"
    return f"{file['meta/Detector'].asstr()[()]}:{name}" if "meta/Detector" in file else name


def _gwosc_flags(file: h5py.File) -> dict[str, np.ndarray]:
    flags: dict[str, np.ndarray] = {}
    for key, names in _GWOSC_MASKS.items():
        if key in file:
            mask = file[key]
            flags |= failed_segments(Series(*_time_axis(mask), mask[()]), dict(enumerate(file[names].asstr()[()])))
    return flags


def _is_series(node: h5py.HLObject) -> bool:
    is_vector = isinstance(node, h5py.Dataset) and node.ndim == 1 and node.dtype.kind in "fiub"
    has_axis = is_vector and any(start in node.attrs and spacing in node.attrs for start, spacing in _AXES)
    return has_axis and _text(node, "xunit") in ("s", "")


def _described(key: str, dataset: h5py.Dataset) -> _Dataset:
    start, rate = _time_axis(dataset)
    end = start + len(dataset) / rate
    return _Dataset(key, start, end, rate, _text(dataset, "unit"), _text(dataset, "channel"), _text(dataset, "name"))


def _text(dataset: h5py.Dataset, attribute: str) -> str:
    value = dataset.attrs.get(attribute, "")
    return value.decode() if isinstance(value, bytes) else str(value)


def _time_axis(dataset: h5py.Dataset) -> tuple[float, float]:
    """The start and the sample rate."""
    attributes = dataset.attrs
    start, spacing = next((axis for axis in _AXES if axis[1] in attributes), _AXES[0])
    return float(attributes[start]), rate_of(float(attributes[spacing]))
