"""Write a simulated set, a segment at a time, in the layouts that a run reads."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import h5py
import pandas as pd
from tqdm import tqdm

from glitchclust.base.errors import GlitchclustError
from glitchclust.base.folders import staged
from glitchclust.simulate import SETS
from glitchclust.simulate.noise import SAMPLE_RATE, USUAL_NOISE
from glitchclust.simulate.observe import Segment, simulate_segments
from glitchclust.simulate.shapes import SAMPLES

TRUTH = "truth.csv"


def write_simulation(out: Path, set_name: str, count: int, seed: int, strain: bool, overwrite: bool = False) -> None:
    """Write snippets.h5, or strain/*.hdf5 and triggers.csv, and last of all the answers in truth.csv."""
    if set_name not in SETS:
        raise GlitchclustError(f"there is no simulated set {set_name!r}; choose from {', '.join(SETS)}")
    segments = _with_progress(simulate_segments(SETS[set_name], count, seed), count)
    with staged(out, TRUTH, overwrite) as scratch:
        truth = _write_strain(scratch, segments) if strain else _write_snippets(scratch, segments, count)
        truth.to_csv(scratch / TRUTH, index=False, float_format="%.6f")


def _with_progress(segments: Iterable[Segment], count: int) -> Iterator[Segment]:
    with tqdm(total=count, desc="Simulating", unit="glitch", disable=None, leave=False) as bar:
        for segment in segments:
            yield segment
            bar.update(len(segment.truth))


def _write_snippets(out: Path, segments: Iterable[Segment], count: int) -> pd.DataFrame:
    truths, written = [], 0
    with h5py.File(out / "snippets.h5", "w") as file:
        waveforms = file.create_dataset("waveforms", (count, SAMPLES), "float32")
        waveforms.attrs.update(sample_rate=SAMPLE_RATE, whitened=True)
        for segment in segments:
            waveforms[written : written + len(segment.truth)] = segment.snippets()
            written += len(segment.truth)
            truths.append(segment.truth)
        truth = pd.concat(truths)
        file["gps_time"] = truth["gps_time"].to_numpy()
    return truth


def _write_strain(out: Path, segments: Iterable[Segment]) -> pd.DataFrame:
    (out / "strain").mkdir()
    truths = []
    for segment in segments:
        _write_gwosc_file(out / "strain", segment)
        truths.append(segment.truth)
    truth = pd.concat(truths)
    truth[["gps_time"]].to_csv(out / "triggers.csv", index=False, float_format="%.6f")
    return truth


def _write_gwosc_file(folder: Path, segment: Segment) -> None:
    samples = segment.strain(USUAL_NOISE).samples
    axes = {"Xstart": segment.start, "Xspacing": 1 / SAMPLE_RATE, "Xunits": "second", "Yunits": ""}
    with h5py.File(folder / f"H-H1_SIMULATED_4KHZ-{segment.start}-{segment.duration}.hdf5", "w") as file:
        file.create_dataset("strain/Strain", data=samples).attrs.update(axes, Npoints=len(samples))
        file.create_group("meta").update(Detector="H1", GPSstart=segment.start, Duration=segment.duration)
