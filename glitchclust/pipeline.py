"""The stages in order: measure, cluster, assemble, save."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from glitchclust.assembly import assemble
from glitchclust.clustering import classify_glitches, cluster_glitches
from glitchclust.config import make_config
from glitchclust.errors import GlitchclustError
from glitchclust.families.catalog import Catalog, empty_catalog
from glitchclust.families.space import Space
from glitchclust.io.folders import check_target, staged
from glitchclust.io.run_folder import RESULTS, load, write_run
from glitchclust.observation import observe
from glitchclust.progress import progress_bar
from glitchclust.records import NOISE, WINDOW_SECONDS
from glitchclust.report import write_report
from glitchclust.results import Run
from glitchclust.settings import Config

log = logging.getLogger(__name__)

_SHARED_WITH_CATALOG = (("signal", "sample_rate"), ("signal", "low_frequency"), ("model", "likelihood"))


def run(config: Config | str | Path | None = None, *, overwrite: bool = False, **options: Any) -> Run:
    """Cluster glitches, and write the run folder if `out` is set.

    `options` are settings that override those of `config`. `snippets` may also be an array or gwpy TimeSeries, and
    `catalog` a Run.
    """
    settings, snippets, earlier = _prepare(config, overwrite, options)
    space, catalog = _inheritance(settings, earlier)
    with threadpool_limits(1):
        observed = observe(settings, snippets)
        log.info("measured %d glitches, skipped %d", len(observed.glitches), len(observed.skipped))
        with progress_bar("sampling", settings.sampler.chains * settings.sampler.sweeps) as bar:
            partition, data = cluster_glitches(observed.glitches, space, catalog, settings, bar.update)
        return _finish(assemble(observed, partition, data), overwrite)


def classify(config: Config | str | Path | None = None, *, overwrite: bool = False, **options: Any) -> Run:
    """As `run`, but only assign glitches to the families of `catalog`. Those that fit none are `unknown`."""
    settings, snippets, earlier = _prepare(config, overwrite, options)
    if earlier is None:
        raise GlitchclustError("classifying needs a catalogue: give --catalog RUN_DIR")
    space, catalog = _inheritance(settings, earlier)
    with threadpool_limits(1):
        observed = observe(settings, snippets)
        partition, data = classify_glitches(observed.glitches, space, catalog, len(earlier.members(NOISE)), settings)
        return _finish(assemble(observed, partition, data), overwrite)


def save(result: Run, folder: str | Path, *, overwrite: bool = False) -> None:
    """Write a run folder, report included. It appears whole or not at all."""
    with staged(Path(folder).expanduser(), RESULTS, overwrite) as scratch:
        write_run(result, scratch)
        write_report(result, scratch)


def _prepare(
    config: Config | str | Path | None, overwrite: bool, options: dict[str, Any]
) -> tuple[Config, Any, Run | None]:
    """The settings in full, any snippets that are in memory, and the run that serves as catalogue."""
    snippets = None if isinstance(options.get("snippets"), str | Path | None) else options.pop("snippets")
    earlier = options.pop("catalog") if isinstance(options.get("catalog"), Run) else None
    settings = make_config(config, **options)
    if settings.out:
        check_target(settings.out, RESULTS, overwrite)
        settings = replace(settings, cache=settings.cache or settings.out.resolve().parent / ".glitchclust-cache")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if earlier is None and settings.catalog:
        earlier = load(settings.catalog)
    return replace(settings, workers=settings.workers or cores), snippets, earlier


def _inheritance(settings: Config, earlier: Run | None) -> tuple[Space, Catalog]:
    rate = settings.signal.sample_rate
    if earlier is None:
        return Space(settings.model.likelihood, np.zeros((0, WINDOW_SECONDS * rate), np.float32)), empty_catalog(rate)
    for section, name in _SHARED_WITH_CATALOG:
        then, now = (getattr(getattr(config, section), name) for config in (earlier.config, settings))
        if then != now:
            where = settings.catalog or "the catalogue"
            raise GlitchclustError(f"{where}: was made with {section}.{name} = {then}, but this run has {now}")
    return earlier.space, earlier.inherited.updated(earlier.glitches, earlier.cluster, earlier.prototypes)


def _finish(result: Run, overwrite: bool) -> Run:
    if result.config.out:
        save(result, result.config.out, overwrite=overwrite)
    return result
