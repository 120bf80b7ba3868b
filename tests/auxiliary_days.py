"""Glitch times and auxiliary triggers with known answers, and files of them."""

import h5py
import numpy as np
import pandas as pd
from scipy import ndimage

START = 1_300_000_000
SECONDS = 20_000


def steady(rng, count):
    return START + np.sort(rng.uniform(0, SECONDS, count))


def loudness(rng, count, least=7.5, slope=1.2):
    return least * rng.uniform(size=count) ** (-1 / slope)


def glitches(rng, **sizes):
    labels = np.repeat(list(sizes), list(sizes.values()))
    times = steady(rng, len(labels))
    return pd.DataFrame({"gps_time": times, "label": rng.permutation(labels), "snr": loudness(rng, len(labels))})


def triggers(rng, name, seen=(), lag=0.0, own=400, scatter=0.003):
    """A channel's own triggers, and one for each of the times `seen`."""
    times = np.r_[steady(rng, own), np.asarray(seen) + rng.normal(lag, scatter, len(seen))]
    return pd.DataFrame({"time": times, "snr": loudness(rng, len(times), 5.5, 2.5), "channel": name}).sort_values(
        "time"
    )


def write_table(folder, *channels):
    pd.concat(channels).to_csv(folder / "aux.csv", index=False)
    return folder / "aux.csv"


def write_omicron(folder, table, start=START, seconds=SECONDS, segments=None):
    """Into an archive with a folder for each channel."""
    detector, name = table.channel.iloc[0].split(":")
    tag = name.replace("-", "_") + "_OMICRON"
    path = folder / tag / str(start)[:5] / f"{detector}-{tag}-{start}-{seconds}.h5"
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        file["triggers"] = table[table.time.between(start, start + seconds)][["time", "snr"]].to_records(index=False)
        if segments is not None:
            file["segments"] = np.array(segments, [("start", "f8"), ("end", "f8")])
    return path


def write_series(path, channels, start=START):
    """`channels` maps a name to its sample rate and samples. The layout is gwpy's."""
    with h5py.File(path, "w") as file:
        for name, (rate, samples) in channels.items():
            file.create_dataset(name, data=samples).attrs.update(x0=start, dx=1 / rate, channel=name, xunit="s")
    return path


def wandering(rng, count, memory):
    """An autoregressive series of unit variance."""
    series = rng.standard_normal(count)
    for at in range(1, count):
        series[at] = memory * series[at - 1] + np.sqrt(1 - memory**2) * series[at]
    return series


def verdicts(found):
    return {(row.family, row.channel): row.verdict for row in found.table.itertuples()}


def clear_verdicts(found):
    """Without those that chance brings to one search in twenty."""
    return {(row.family, row.channel): row.verdict for row in found.table.itertuples() if row.p_value < 1e-5}


def write_frame(path, channels, start, seconds):
    """`channels` maps a name to its sample rate and samples."""
    import lal
    import lalframe

    frame = lalframe.FrameNew(lal.LIGOTimeGPS(start), seconds, "test", 0, 0, 0)
    for name, (rate, samples) in channels.items():
        series = lal.CreateREAL8TimeSeries(name, start, 0, 1 / rate, lal.DimensionlessUnit, len(samples))
        series.data.data = samples
        lalframe.FrameAddREAL8TimeSeriesProcData(frame, series)
    lalframe.FrameWrite(frame, str(path))
    return path


def smooth(rng, count, width):
    """A series of unit variance that wanders over about `width` samples."""
    series = ndimage.gaussian_filter1d(rng.standard_normal(count), width)
    return (series - series.mean()) / series.std()
