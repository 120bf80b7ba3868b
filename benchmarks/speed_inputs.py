"""What the speed benchmarks run on. Each input is made once, and kept with the other sets."""

from pathlib import Path

import numpy as np
import pandas as pd
from gwpy.timeseries import TimeSeries
from sets import CHALLENGE, make

SEED = 501
SET = "zoo" if CHALLENGE.exists() else "detector"
_CHANNELS = 30


def glitches(count: int, strain: bool = False) -> Path:
    return make(SET, SEED, count, strain)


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
