"""Copies of strain files, in their own format, with a signal taken out of one channel."""

import ctypes
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import one_line
from glitchclust.base.records import Series
from glitchclust.inputs.strain import gwf
from glitchclust.inputs.strain.file import StrainFile

Signal = Callable[[float, float], Iterator[Series]]  # its parts that touch a span of GPS time; zero elsewhere


def copy_paths(files: Iterable[StrainFile], folder: Path) -> list[Path]:
    """Where each file's copy goes. Names tell the detector and span, so if any clash, each gets a subfolder."""
    names = [file.path.name for file in files]
    clash = len({name.casefold() for name in names}) < len(names)
    return [folder / str(number) / name if clash else folder / name for number, name in enumerate(names)]


def write_without(file: StrainFile, signal: Signal, path: Path) -> None:
    """Copy `file` to `path`, less the `signal`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(file, gwf.FrameFile):
        _write_hdf5(file, signal, path)
    elif any(signal(file.frames.min(), file.frames.max())):
        try:
            _write_gwf(file, signal, path)
        except RuntimeError as error:
            raise GlitchclustError(f"{file.path}: its copy cannot be written: {one_line(error)}") from error
    else:
        shutil.copyfile(file.path, path)


def _write_hdf5(file: StrainFile, signal: Signal, path: Path) -> None:
    with h5py.File(file.path) as original:
        dataset = original[file.key]
        if dataset.file != original or dataset.is_virtual or dataset.external:  # a write would reach the input
            raise GlitchclustError(f"{file.path}: its samples are stored in other files: give those with --strain")
    shutil.copyfile(file.path, path)
    with path.open("r+b") as stream, h5py.File(stream, "r+") as copy:
        for part in signal(*file.frames[0]):
            _take_out(part, copy[file.key], file.frames[0, 0])


def _write_gwf(file: StrainFile, signal: Signal, path: Path) -> None:
    """Every channel, a frame at a time."""
    import lalframe

    with gwf.LOCK:
        original, stream = gwf.OpenFile(str(file.path)), lalframe.FrameUFrFileOpen(str(path), "w")
    for number, (start, end) in enumerate(file.frames.tolist()):
        series = file.read(number, start, end)
        samples = series.samples.copy()
        for part in signal(start, end):
            _take_out(part, samples, series.start)
        with gwf.LOCK:
            header = lalframe.FrameUFrameHRead(original.handle, number)
            epoch, seconds = lalframe.FrameUFrameHQueryGTimeModf(header), lalframe.FrameUFrameHQueryDt(header)
            frame = lalframe.FrameUFrameHAlloc(lalframe.FrameUFrameHQueryName(header), *epoch, seconds, number)
            for name in original.names:
                channel = lalframe.FrameUFrChanRead(original.handle, name, number)
                if name == file.key:
                    _refill(channel, samples)
                lalframe.FrameUFrameHFrChanAdd(frame, channel)
            lalframe.FrameUFrameHWrite(stream, frame)


def _refill(channel: Any, samples: np.ndarray) -> None:
    import lalframe

    lalframe.FrameUFrChanVectorExpand(channel)
    if lalframe.FrameUFrChanVectorQueryNBytes(channel) != samples.nbytes:
        raise RuntimeError("the channel reaches beyond its frame")
    pointer = lalframe.FrameUFrChanVectorQueryData(channel)
    pointer.disown()  # the memory belongs to the channel
    ctypes.memmove(int(pointer), samples.ctypes.data, samples.nbytes)


def _take_out(part: Series, samples: np.ndarray | h5py.Dataset, start: float) -> None:
    """Subtract in place from samples that begin at the GPS time `start`, where the two overlap."""
    first = round((part.start - start) * part.sample_rate)
    low, high = max(first, 0), min(first + len(part.samples), len(samples))
    if low < high:
        left = samples[low:high] - part.samples[low - first : high - first]
        if samples.dtype.kind != "f":
            left = np.clip(left.round(), np.iinfo(samples.dtype).min, np.iinfo(samples.dtype).max)
        samples[low:high] = left.astype(samples.dtype)
