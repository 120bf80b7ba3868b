"""Small strain files for tests of the readers."""

import h5py
import numpy as np

T0 = 1_250_000_000
QUALITY = ["DATA", "CBC_CAT1", "CBC_CAT2", "CBC_CAT3", "BURST_CAT1", "BURST_CAT2", "BURST_CAT3"]
INJECTIONS = ["NO_CBC_HW_INJ", "NO_BURST_HW_INJ", "NO_DETCHAR_HW_INJ", "NO_CW_HW_INJ", "NO_STOCH_HW_INJ"]


def ramp(start, end, rate=64):
    """Samples whose value is their time after T0, so that any misplaced one shows."""
    return np.arange(round(start * rate), round(end * rate)) / rate


def write_gwosc(folder, start, end, rate=64, detector="L1", samples=None, masks=None, tag="TEST", **storage):
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{detector[0]}-{detector}_{tag}-{T0 + start}-{end - start}.hdf5"
    with h5py.File(path, "w") as file:
        samples = ramp(start, end, rate) if samples is None else samples
        file.create_dataset("strain/Strain", data=samples, **storage).attrs.update(Xstart=T0 + start, Xspacing=1 / rate)
        file["meta/Detector"] = detector
        for stem, names, mask in zip(("simple/DQ", "injections/Inj"), (QUALITY, INJECTIONS), masks or (), strict=False):
            file[f"quality/{stem}mask"] = np.array(mask, "u4")
            file[f"quality/{stem}mask"].attrs.update(Xstart=T0 + start, Xspacing=1.0)
            file[f"quality/{stem}Shortnames"] = np.array(names, "S")
    return path


def write_frames(path, frames):
    """`frames` holds (start, end, {channel: samples}) for each frame."""
    import lal
    import lalframe

    kinds = {"f8": "REAL8", "f4": "REAL4", "i4": "INT4", "i2": "INT2"}
    stream = lalframe.FrameUFrFileOpen(str(path), "w")
    for number, (start, end, channels) in enumerate(frames):
        epoch = lal.LIGOTimeGPS(T0 + start)
        frame = lalframe.FrameNew(epoch, end - start, "test", 0, number, 0)
        for name, samples in channels.items():
            kind = kinds[samples.dtype.str[1:]]
            spacing = (end - start) / len(samples)
            series = getattr(lal, f"Create{kind}TimeSeries")(name, epoch, 0, spacing, lal.Unit(""), len(samples))
            series.data.data = samples
            getattr(lalframe, f"FrameAdd{kind}TimeSeriesProcData")(frame, series)
        lalframe.FrameUFrameHWrite(stream, frame)
    return path
