"""Series of daily runs whose families and times are given, so that nothing is measured or sampled."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from bursty_times import DAY, START
from edited_runs import changed

import glitchclust
from glitchclust.families.catalog import NOT_ADOPTED, empty_catalog
from glitchclust.runs.store import write_run
from glitchclust.signal.spectra import NoiseSpectra

STORED = Path(__file__).parent / "stored"
SHAPES = "blip", "air_compressor"


@cache
def model():
    return glitchclust.load(STORED / "format-1")


def evenly(count, start=0.0, end=1.0):
    """Seconds into a day, between two fractions of it."""
    return DAY * (start + (end - start) * (np.arange(count) + 0.5) / max(count, 1))


def at_random(seed, **counts):
    """Each family's seconds into a day, with no rhythm."""
    rng = np.random.default_rng(seed)
    return {name: rng.uniform(0, DAY - 10, count) for name, count in counts.items()}


def day(number, earlier, members, shapes=None, hours=24, pitch=None, noise=None):
    """A run of one day. `members` gives each family's count, or its seconds into the day.

    Its glitches are copies of blips, unless `shapes` gives the index in SHAPES for a family, or for each member.
    `pitch` scales a family's peak frequencies, and `noise` is the ASD at each of the spectra's FREQUENCIES.
    """
    seconds = [evenly(one, 0, hours / 24) if np.isscalar(one) else one for one in members.values()]
    sizes = [len(one) for one in seconds]
    run = model()
    kinds = [np.broadcast_to((shapes or {}).get(name, 0), size) for name, size in zip(members, sizes, strict=True)]
    order = np.argsort(np.concatenate([[], *seconds]), kind="stable")
    times = START + number * DAY + np.concatenate([[], *seconds])[order] + 1e-3 * np.arange(len(order))
    cluster = np.repeat(np.array(list(members), object), sizes)[order]
    pools = np.array([np.resize(run.members(shape), len(order)) for shape in SHAPES])
    rows = pools[np.concatenate([[], *kinds]).astype(int)[order], np.arange(len(order))]
    glitches = run.glitches.take(rows)
    for name in "window_time", "train_start", "train_end", "gps_time":
        glitches[name][:] += times - run.glitches["gps_time"][rows]
    inherited = earlier.catalog() if earlier else empty_catalog(glitches.sample_rate)
    names = list(dict.fromkeys([*inherited.names, *cluster]))
    clusters = run.clusters.iloc[[0] * len(names)].reset_index(drop=True)
    tables = {name: getattr(run, name).iloc[rows].reset_index(drop=True) for name in ("features", "triggers")}
    assignments = run.assignments.iloc[rows].reset_index(drop=True)
    assignments["peak_frequency"] *= np.array([(pitch or {}).get(name, 1) for name in cluster])
    live = START + number * DAY + np.array([[0.0, 3600 * hours]])
    return changed(
        run,
        **tables,
        **{name: getattr(run, name)[rows] for name in ("probability", "component", "delay", "typicality")},
        glitches=glitches,
        cluster=cluster,
        sampling=replace(run.sampling, rows=rows[:0], families=run.sampling.families[..., :0]),
        is_stray=np.zeros(len(rows), bool),
        adoptions=np.full(len(inherited.strays), NOT_ADOPTED),
        assignments=assignments.assign(
            gps_time=times, cluster=pd.array(cluster, str), episode=np.arange(len(rows)) // 2
        ),
        clusters=clusters.assign(
            name=pd.array(names, str),
            size=[np.sum(cluster == name) for name in names],
            peak_frequency=assignments["peak_frequency"].groupby(cluster).median().reindex(names).to_numpy(),
        ),
        prototypes=dict.fromkeys(names, run.prototypes["blip"]),
        inherited=inherited,
        live=live,
        spectra=run.observation.spectra if noise is None else NoiseSpectra(live, noise[None]),
        has_times=True,
        traced=None,
    )


def days(*members, earlier=None, first=0, **options):
    return [earlier := day(number, earlier, one, **options) for number, one in enumerate(members, first)]


def written(runs, folder, first=0):
    folders = [folder / f"day{number}" for number in range(first, first + len(runs))]
    for run, place in zip(runs, folders, strict=True):
        place.mkdir(exist_ok=True)
        write_run(run, place)
    return folders
