"""Glitches that are unlike the family in which they land."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from gwpy.timeseries import TimeSeries
from shared_files import shared
from simulated_runs import QUICK, by_snippet, cluster, name_of, simulated
from sklearn.metrics import f1_score
from waveforms import noisy, wavelet

import glitchclust
from glitchclust.families.catalog import EXAMPLE
from glitchclust.families.newcomers import _is_placed_by_hand

USUAL = 150
DAILY = 2


def pulses(seed):
    return simulated("shallow", USUAL, seed)


def rings(count, seed):
    rng = np.random.default_rng(seed)
    shapes = [wavelet(rng.uniform(120, 140), rng.uniform(4, 6), phase=rng.uniform(0, 6)) for _ in range(count)]
    return noisy(rng.uniform(10, 20, (count, 1)) * shapes, seed)


@cache
def series():
    """A day of pulses, and then days that each add two rings: too few, and too like pulses, to stand out at once."""
    runs = [cluster(pulses(0)[0])]
    for day in range(1, 6):
        runs.append(cluster(np.vstack([pulses(day)[0], rings(DAILY, day)]), catalog=runs[-1]))
    return runs


def test_a_rare_family_adds_up_over_a_series_of_runs():
    before, last = (by_snippet(run) for run in series()[-2:])
    (name,) = {*before[USUAL:], *last[USUAL:]}
    assert name not in series()[0].prototypes
    assert np.sum(last[:USUAL] == name) <= 1


def test_the_references_of_the_common_families_take_in_no_strangers():
    runs = series()
    strangers = np.concatenate([run.glitches["snr"][run.assignments["snippet"] >= USUAL] for run in runs])
    catalog = runs[-1].catalog()
    common = np.isin(catalog.reference_names, [name_of(runs[0], pulses(0)[1], label) for label in ("blip", "tomte")])
    assert common.sum() > 2 * USUAL
    assert not np.isin(catalog.references["snr"][common], strangers).any()


def blips_and_bursts(day, count, catalog=None):
    """The bursts lie on the blips' flank, with no valley between them that one day could show."""
    rng = np.random.default_rng(day)
    shapes = [wavelet(rng.uniform(190, 210), rng.uniform(2.5, 3), phase=rng.uniform(0, 6)) for _ in range(count)]
    bursts = noisy(rng.uniform(10, 20, (count, 1)) * shapes, day) if count else []
    samples = np.vstack([simulated("demo", 60, day, only=("blip",))[0], *bursts])
    series = [TimeSeries(row, t0=1e9 + 1e5 * day + 10 * at, sample_rate=4096) for at, row in enumerate(samples)]
    return cluster(series, catalog=catalog)


@cache
def series_with_a_newcomer():
    runs = [blips_and_bursts(0, 0)]
    for day, count in enumerate([0, 0, 4, 4, 4, 4], 1):
        runs.append(blips_and_bursts(day, count, runs[-1]))
    return runs


def test_a_buried_family_is_found_by_its_lateness_and_takes_its_references_back():
    runs = series_with_a_newcomer()
    assert set(by_snippet(runs[3])[60:]) == {"F1"}
    (name,) = set(by_snippet(runs[-1])[60:]) - {"F1"}
    catalog = runs[-1].catalog()
    is_burst = catalog.references["gps_time"] % 1e5 > 595
    assert f1_score(is_burst, catalog.reference_names == name) > 0.8


def test_a_newcomer_that_a_person_merged_back_stays_merged():
    last = series_with_a_newcomer()[-1]
    merged = glitchclust.label(last, dict.fromkeys(last.prototypes, "blip"))
    assert set(by_snippet(blips_and_bursts(7, 6, merged))[60:]) == {"blip"}


def test_only_a_part_that_was_merged_by_name_holds_on_to_a_whole_clump():
    catalog = series_with_a_newcomer()[-1].catalog()
    first, *others = np.flatnonzero(catalog.part == catalog.part.max())
    assert _is_placed_by_hand(catalog, np.array(others))
    taught = replace(catalog, firmness=np.where(np.arange(len(catalog.part)) == first, EXAMPLE, catalog.firmness))
    assert not _is_placed_by_hand(taught, np.array(others))
    assert _is_placed_by_hand(taught, np.array([first, *others]))


@cache
def blip_run():
    return cluster(simulated("demo", 250, only=("blip",))[0])


@pytest.mark.parametrize("how", [glitchclust.run, glitchclust.classify])
def test_a_glitch_unlike_every_member_is_never_sure_to_be_one(how):
    odd = [40 * wavelet(130, 30), 40 * wavelet(1200, 4), 30 * (wavelet(60, 6, -0.03) + wavelet(400, 20, 0.02))]
    blips = simulated("demo", 100, 1, only=("blip",))[0]
    run = how(snippets=np.vstack([blips, noisy(odd)]), catalog=blip_run(), **QUICK)
    as_blip = (by_snippet(run) == "F1") * by_snippet(run, "probability")
    assert np.median(as_blip[:100]) > 0.9
    assert as_blip[100:].max() < 0.5


@pytest.mark.parametrize("how", [glitchclust.run, glitchclust.classify])
def test_gw150914_is_not_sure_to_be_a_blip(how):
    run = how(strain=shared("data/strain/H-H1_LOSC_4_V2-1126259446-32.hdf5"), catalog=blip_run())
    (event,) = run.assignments[np.abs(run.times - 1126259462.42) < 0.1].itertuples()
    assert event.cluster != "F1" or event.probability < 0.9
