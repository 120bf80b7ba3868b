"""Copies of strain files, in their own format, with a signal taken out of one channel."""

import ctypes
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.files import reading
from glitchclust.base.records import Series
from glitchclust.inputs.strain import gwf
from glitchclust.inputs.strain.file import StrainFile
from glitchclust.inputs.strain.frame_format import read_contents
from glitchclust.inputs.strain.hdf5 import Hdf5File
from glitchclust.inputs.strain.memory import MemoryStrain

Signal = Callable[[float, float], Iterator[Series]]  # its parts that touch a span of GPS time; zero elsewhere

_PROBE = 2**16  # bytes


def copy_paths(files: Iterable[StrainFile], folder: Path) -> list[Path]:
    """Where each file's copy goes. Names tell the detector and span, so if any clash, each gets a subfolder."""
    names = ["strain.h5" if isinstance(file, MemoryStrain) else file.path.name for file in files]
    clash = len({name.casefold() for name in names}) < len(names)
    return [folder / str(number) / name if clash else folder / name for number, name in enumerate(names)]


def write_without(file: StrainFile, signal: Signal, path: Path) -> None:
    """Copy `file` to `path`, less the `signal`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(file, MemoryStrain):
        _write_memory(file, signal, path)
    elif isinstance(file, Hdf5File):
        _write_hdf5(file, signal, path)
    elif isinstance(file, gwf.FrameFile) and any(signal(file.frames.min(), file.frames.max())):
        _write_gwf(file, signal, path)
    else:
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
    with h5py.File(file.path) as original:
        for dataset in (original[key] for key in file.datasets):
            if dataset.file != original or dataset.is_virtual or dataset.external:  # a write would reach the input
                raise GlitchclustError(f"{file.path}: its samples are stored in other files: give those with --strain")
    shutil.copyfile(file.path, path)
    with path.open("r+b") as stream, h5py.File(stream, "r+") as copy:
        for key, (start, end) in zip(file.datasets, file.frames.tolist(), strict=True):
            for part in signal(start, end):
                _take_out(part, copy[key], start)


def _write_gwf(file: gwf.FrameFile, signal: Signal, path: Path) -> None:
    """LALFrame gives no cause for a failed write, and no sign of one that fails as the file is closed."""
    import lal

    chatter = lal.GetDebugLevel()
    lal.ClobberDebugLevel(0)
    try:
        _write_frames(file, signal, path)
        whole = _is_whole(path)
    except RuntimeError:
        whole = False
    finally:
        lal.ClobberDebugLevel(chatter)
    if not whole:
        with path.open("ab") as stream:
            stream.write(bytes(_PROBE))  # if the disk is full, this says so
        raise OSError(f"LALFrame could not write {path.name}")


def _is_whole(path: Path) -> bool:
    try:
        read_contents(path)
    except GlitchclustError:
        return False
    return True


def _write_frames(file: gwf.FrameFile, signal: Signal, path: Path) -> None:
    """Every channel, a frame at a time."""
    import lalframe

    with gwf.LOCK:
        original, stream = gwf.OpenFile(str(file.path)), lalframe.FrameUFrFileOpen(str(path), "w")
    holding = {name: set(original.holding(name)) for name in original.names}
    for number, (start, end) in enumerate(original.frames.tolist()):
        refills = {}
        if number in file.numbers:
            series = file.read(file.numbers.index(number), start, end)
            refills[file.key] = series.samples.copy()
            for part in signal(start, end):
                _take_out(part, refills[file.key], series.start)
        with gwf.LOCK:
            with reading(file.path, "GWF"):
                header = lalframe.FrameUFrameHRead(original.handle, number)
                epoch, seconds = lalframe.FrameUFrameHQueryGTimeModf(header), lalframe.FrameUFrameHQueryDt(header)
                frame = lalframe.FrameUFrameHAlloc(lalframe.FrameUFrameHQueryName(header), *epoch, seconds, number)
                for name in (name for name in original.names if number in holding[name]):
                    channel = lalframe.FrameUFrChanRead(original.handle, name, number)
                    if name in refills:
                        _refill(channel, refills[name])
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
