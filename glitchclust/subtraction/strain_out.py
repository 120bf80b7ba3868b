"""Copies of strain files, in their own format, with a signal taken out of one channel."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.parallel import parallel_map
from glitchclust.base.records import Series
from glitchclust.inputs.strain import gwf
from glitchclust.inputs.strain.file import StrainFile
from glitchclust.inputs.strain.hdf5 import Hdf5File
from glitchclust.inputs.strain.memory import MemoryStrain
from glitchclust.subtraction.frames_out import write_frames

Signal = Callable[[float, float], Iterator[Series]]  # its parts that touch a span of GPS time; zero elsewhere


def copy_paths(files: Iterable[StrainFile], folder: Path) -> list[Path]:
    """Where each file's copy goes. Names tell the detector and span, so if any clash, each gets a subfolder."""
    names = ["strain.h5" if isinstance(file, MemoryStrain) else file.path.name for file in files]
    clash = len({name.casefold() for name in names}) < len(names)
    return [folder / str(number) / name if clash else folder / name for number, name in enumerate(names)]


def write_without(files: Sequence[StrainFile], signal: Signal, paths: list[Path], workers: int | None) -> None:
    """Copy each file to its path, less the `signal`."""
    pairs = list(zip(files, paths, strict=True))
    parallel_map(lambda pair: _prepare(*pair), pairs, workers, fork=False)
    for file, path in pairs:
        if isinstance(file, MemoryStrain):
            _write_memory(file, signal, path)
        elif isinstance(file, Hdf5File):
            _write_hdf5(file, signal, path)
        elif isinstance(file, gwf.FrameFile):
            _write_gwf(file, signal, path)


def _prepare(file: StrainFile, path: Path) -> None:
    """An HDF5 file is copied whole, and then changed in place."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(file, Hdf5File):
        return
    with h5py.File(file.path) as original:
        for dataset in (original[key] for key in file.datasets):
            if dataset.file != original or dataset.is_virtual or dataset.external:  # a write would reach the input
                raise GlitchclustError(f"{file.path}: its samples are stored in other files: give those with --strain")
    shutil.copyfile(file.path, path)


def _write_memory(file: MemoryStrain, signal: Signal, path: Path) -> None:
    """In gwpy's layout, with a group for each series if there are several."""
    with path.open("w+b") as stream, h5py.File(stream, "w") as copy:
        for series in file.parts:
            key = f"{series.start:017.6f}/{file.key}" if len(file.parts) > 1 else file.key
            dataset = copy.create_dataset(key, data=series.samples)
            dataset.attrs.update(x0=series.start, dx=1 / series.sample_rate, xunit="s", channel=file.key, name=file.key)
            for part in signal(series.start, series.end):
                _take_out(part, dataset, series.start)


def _write_hdf5(file: Hdf5File, signal: Signal, path: Path) -> None:
    with path.open("r+b") as stream, h5py.File(stream, "r+") as copy:
        for key, (start, end) in zip(file.datasets, file.frames.tolist(), strict=True):
            for part in signal(start, end):
                _take_out(part, copy[key], start)


def _write_gwf(file: gwf.FrameFile, signal: Signal, path: Path) -> None:
    def samples(frame: int, slope: float) -> np.ndarray:
        stored = file.stored(frame)
        left = stored.samples.copy()
        for part in signal(*file.frames[frame]):
            _take_out(replace(part, samples=part.samples.astype(float) / slope), left, stored.start)
        return left

    if changed := [frame for frame, (start, end) in enumerate(file.frames.tolist()) if any(signal(start, end))]:
        write_frames(file, changed, samples, path)
    else:
        shutil.copyfile(file.path, path)


def _take_out(part: Series, samples: np.ndarray | h5py.Dataset, start: float) -> None:
    """Subtract in place from samples that begin at the GPS time `start`, where the two overlap."""
    first = round((part.start - start) * part.sample_rate)
    low = max(first, 0)
    high = min(first + len(part.samples), len(samples))
    if low < high:
        left = samples[low:high] - part.samples[low - first : high - first]
        if samples.dtype.kind != "f":
            left = np.clip(left.round(), np.iinfo(samples.dtype).min, np.iinfo(samples.dtype).max)
        samples[low:high] = left.astype(samples.dtype)
