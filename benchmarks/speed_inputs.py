"""What the speed benchmarks run on. Each input is made once, and kept with the other sets."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from gwpy.timeseries import TimeSeries
from sets import CHALLENGE, STORE, make

SEED = 103
SET = "zoo" if CHALLENGE.exists() else "detector"
_MOST_MADE = 20_000
_KEPT = 0.95  # of each glitch and its noise, in a copy
_CHANNELS = 30


def glitches(count: int, strain: bool = False) -> Path:
    """Beyond 20,000, snippets are copies that are a little fainter and have some fresh noise, which is far quicker."""
    if count <= _MOST_MADE:
        return make(SET, SEED, count, strain)
    folder = STORE / f"{SET}-{count}-{SEED}-copies"
    source = glitches(_MOST_MADE)
    if not (folder / "truth.csv").exists():
        folder.mkdir(exist_ok=True)
        truth = pd.concat([pd.read_csv(source / "truth.csv")] * (count // _MOST_MADE))
        truth["gps_time"] = truth["gps_time"].iloc[0] + 12 * np.arange(len(truth))
        rng = np.random.default_rng(SEED)
        fresh = np.float32(np.sqrt(1 - _KEPT**2))
        with h5py.File(source / "snippets.h5") as made, h5py.File(folder / "snippets.h5", "w") as copies:
            copies["gps_time"] = truth["gps_time"]
            waveforms = copies.create_dataset("waveforms", (len(truth), made["waveforms"].shape[1]), "f4")
            waveforms.attrs.update(made["waveforms"].attrs)
            for first in range(0, len(truth), 1000):
                rows = made["waveforms"][first % _MOST_MADE : first % _MOST_MADE + 1000]
                waveforms[first : first + 1000] = _KEPT * rows + fresh * rng.standard_normal(rows.shape, np.float32)
        truth.to_csv(folder / "truth.csv", index=False)
    return folder


def frames(folder: Path) -> Path:
    """A set's strain as GWF files."""
    if not (folder / "frames").exists():
        (draft := folder / "frames-draft").mkdir(exist_ok=True)
        for path in (folder / "strain").iterdir():
            strain = TimeSeries.read(path, format="hdf5.gwosc")
            strain.name = strain.channel = f"{path.name[2:4]}:STRAIN"
            strain.write(draft / f"{path.stem}.gwf")
        draft.rename(folder / "frames")
    return folder / "frames"


def auxiliary(folder: Path) -> Path:
    """Channels that trigger every ten seconds or so. The first few also see one family each."""
    if not (path := folder / "auxiliary.csv").exists():
        truth = pd.read_csv(folder / "truth.csv")
        rng = np.random.default_rng(SEED)
        seen = [own["gps_time"] for _, own in truth.groupby("label")]
        (start, end) = truth["gps_time"].iloc[[0, -1]]
        tables = []
        for number in range(_CHANNELS):
            times = np.sort(np.r_[rng.uniform(start, end, int(end - start) // 10), seen[number] if number < 3 else []])
            tables.append(pd.DataFrame({"gps_time": times, "snr": 8.0, "channel": f"AUX-SENSOR_{number}"}))
        pd.concat(tables).to_csv(path, index=False)
    return path


def examples(folder: Path) -> Path:
    """Five labelled glitches of each family."""
    pd.read_csv(folder / "truth.csv").groupby("label").head(5).to_csv(folder / "examples.csv", index=False)
    return folder / "examples.csv"
