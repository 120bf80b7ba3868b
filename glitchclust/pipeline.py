"""The stages in order: measure, cluster, assemble, save."""

import logging
import operator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from glitchclust.base.cores import cores
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.folders import check_target, staged
from glitchclust.base.in_memory import InMemory
from glitchclust.base.memory import keep_freed_memory
from glitchclust.base.parallel import parallel_map
from glitchclust.base.progress import progress_bar
from glitchclust.base.records import NOISE
from glitchclust.config.parsing import make_config
from glitchclust.config.sections import Config
from glitchclust.families.catalog import Catalog, empty_catalog
from glitchclust.families.clustering import classify_glitches, cluster_glitches
from glitchclust.families.naming import resemblance, standard_classes
from glitchclust.families.supervision import read_examples
from glitchclust.mixture.jit_warmup import jit_warmup
from glitchclust.observe.observation import detector_of, observe
from glitchclust.report.writing import report_jobs
from glitchclust.runs.assembly import assemble
from glitchclust.runs.editing import taught
from glitchclust.runs.outdated import keep_outputs
from glitchclust.runs.run import Run
from glitchclust.runs.store import RESULTS, load, write_results, write_views

log = logging.getLogger(__name__)

_SHARED_WITH_CATALOG = (("signal", "sample_rate"), ("signal", "low_frequency"), ("model", "likelihood"))


def run(config: Config | str | Path | None = None, *, overwrite: bool = False, **options: Any) -> Run:
    """Cluster glitches, and write the run folder if `out` is set.

    `options` are settings that override those of `config`. Inputs may also be in memory: `strain` as gwpy TimeSeries,
    `snippets` as those or an array, `triggers` and `examples` as arrays or tables, `segments` as a SegmentList, a
    DataQualityFlag or an array, and `catalog` as a Run.
    """
    config, earlier = _prepare(config, overwrite, options)
    examples = _examples(config)
    with threadpool_limits(1), jit_warmup(config.workers):
        catalog = _inheritance(config, earlier)
        observed = observe(config)
        log.info("measured %d glitches, skipped %d", len(observed.glitches), len(observed.skipped))
        with progress_bar("sampling", config.sampler.chains * config.sampler.sweeps) as bar:
            clustering, points = cluster_glitches(
                observed.glitches,
                observed.episode,
                catalog,
                standard_classes(observed.spectra, config),
                earlier.space.templates if earlier else None,
                config,
                bar.update,
            )
        return _finish(assemble(observed, clustering, points), earlier, examples, overwrite)


def classify(config: Config | str | Path | None = None, *, overwrite: bool = False, **options: Any) -> Run:
    """As `run`, but only assign glitches to the families of `catalog`. Those that fit none are `unknown`."""
    config, earlier = _prepare(config, overwrite, options)
    examples = _examples(config)
    if earlier is None:
        raise GlitchclustError("classifying needs a catalogue: give --catalog RUN_DIR")
    catalog = _inheritance(config, earlier)
    with threadpool_limits(1):
        observed = observe(config)
        # The catalogue's spectra are steadier than those of a few seconds, and its classes are simulated already.
        classes = standard_classes(earlier.observation.spectra, config)
        clustering, points = classify_glitches(
            observed.glitches,
            observed.episode,
            earlier.space,
            classes,
            catalog,
            earlier.densities,
            len(earlier.members(NOISE)),
        )
        clustering = replace(
            clustering, resemblance=resemblance(observed, clustering.cluster, earlier.observation.spectra)
        )
        return _finish(assemble(observed, clustering, points), earlier, examples, overwrite)


def save(result: Run, folder: str | Path, *, overwrite: bool = False) -> None:
    """Write a run folder, report included. It appears whole or not at all."""
    folder = Path(folder).expanduser()
    with staged(folder, RESULTS, overwrite) as scratch:
        jobs = report_jobs(result, scratch)
        jobs += partial(write_views, result, scratch), partial(write_results, result, scratch)
        parallel_map(operator.call, jobs, result.config.workers)
        keep_outputs(folder, result, scratch)


def _prepare(given: Config | str | Path | None, overwrite: bool, options: dict[str, Any]) -> tuple[Config, Run | None]:
    """The settings in full, and the run that serves as catalogue."""
    keep_freed_memory()
    config = make_config(given, **options)
    if config.out:
        check_target(config.out, RESULTS, overwrite)
        config = replace(config, cache=config.cache or config.out.resolve().parent / ".glitchclust-cache")
    config = replace(config, workers=config.workers or cores())
    if isinstance(config.catalog, InMemory):
        # Each run of a series would otherwise keep all those before it alive.
        return replace(config, catalog=InMemory()), config.catalog.get("catalog")
    return config, load(config.catalog) if config.catalog else None


def _examples(config: Config) -> pd.DataFrame | None:
    """The labelled times of the detector that will be observed."""
    return read_examples(config.examples, detector_of(config)) if config.examples else None


def _inheritance(config: Config, earlier: Run | None) -> Catalog:
    if earlier is None:
        return empty_catalog(config.signal.sample_rate)
    for section, name in _SHARED_WITH_CATALOG:
        then, now = (getattr(getattr(one, section), name) for one in (earlier.config, config))
        if then != now:
            where = config.catalog or "the catalogue"
            raise GlitchclustError(f"{where}: was made with {section}.{name} = {then}, but this run has {now}")
    return earlier.catalog()


def _finish(result: Run, earlier: Run | None, examples: pd.DataFrame | None, overwrite: bool) -> Run:
    if earlier and len({earlier.detector, result.detector} - {""}) > 1:
        log.warning(
            "the catalogue is of %s, but this run of %s: shapes may not compare", earlier.detector, result.detector
        )
    if examples is not None:
        result = taught(result, examples)
    if result.config.out:
        save(result, result.config.out, overwrite=overwrite)
    return result
