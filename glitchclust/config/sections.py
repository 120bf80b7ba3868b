"""Every setting, with its default, its range and a line of help."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from glitchclust.base.in_memory import Input


def _setting(default: Any, text: str, low: float | None = None, high: float | None = None) -> Any:
    return field(default=default, metadata={"help": text, "low": low, "high": high})


@dataclass(frozen=True)
class SignalConfig:
    """Whitening and the trigger search."""

    sample_rate: Literal[1024, 2048, 4096, 8192, 16384] = _setting(4096, "Rate in Hz at which glitches are analysed.")
    low_frequency: float = _setting(10.0, "Data below this frequency, in Hz, is ignored.", 2, 400)
    search_snr: float = _setting(7.5, "Tile SNR at which the search raises a trigger.", 5, 1e6)


@dataclass(frozen=True)
class ModelConfig:
    """The mixture model."""

    likelihood: Literal["families", "templates"] = _setting(
        "families", "families: shapes vary within a family. templates: one waveform repeats."
    )
    prior: Literal["pitman_yor", "mfm", "bic"] = _setting(
        "pitman_yor", "pitman_yor; mfm, a mixture of finite mixtures; or bic, the finite mixture with the best BIC."
    )
    concentration: float | None = _setting(None, "Pitman-Yor concentration; null infers it.", 1e-6, 1e6)
    discount: float | None = _setting(None, "Pitman-Yor discount; null infers it.", 0, 0.999)
    noise_mass: float | None = _setting(None, "Prior mass of the noise atom; null infers it.", 0, 0.999)
    catalog_mass: float | None = _setting(None, "Prior mass of all catalogue atoms; null infers it.", 1e-6, 0.999)
    valley: float = _setting(1.0, "Depth of the valley that parts two families; 1 is the level of the test.", 0, 1e6)


@dataclass(frozen=True)
class SamplerConfig:
    """The Gibbs sampler."""

    chains: int = _setting(4, "Independent chains.", 2, 64)
    sweeps: int = _setting(40, "Sweeps of each chain; the first half is burn-in.", 8, 1_000_000)
    max_sweeps: int = _setting(80, "Chains that disagree sample on, up to this many sweeps.", 8, 1_000_000)
    max_glitches: int = _setting(3000, "Glitches seated by the sampler; the rest by its predictive.", 50, 1_000_000)


@dataclass(frozen=True)
class BatchConfig:
    """Dask workers from a batch system (needs the dask extra)."""

    system: Literal["htcondor", "slurm"] | None = _setting(None, "htcondor or slurm; null runs on this machine.")
    jobs: int = _setting(4, "Jobs to submit.", 1, 10_000)
    cores: int = _setting(1, "Cores of each job.", 1, 1024)
    memory: str = _setting("2GB", "Memory of each job.")
    disk: str = _setting("1GB", "Disk of each HTCondor job.")
    directives: tuple[str, ...] = _setting((), "Further lines of the job script, such as an accounting group.")
    python: str | None = _setting(None, "Python as the jobs see it, with the same glitchclust; null is this one.")
    wait: float = _setting(1800.0, "Seconds without any worker, also of a `scheduler`, before the run stops.", 0.1, 1e7)


@dataclass(frozen=True)
class Config:
    """One run."""

    strain: tuple[Input, ...] = _setting((), "Strain: files, folders, globs, LAL caches or FFL lists.")
    channel: str | None = _setting(None, "Channel name; null picks the only strain channel.")
    detector: str | None = _setting(None, "Detector, such as L1. With no strain, its open data is fetched.")
    triggers: tuple[Input, ...] = _setting((), "Trigger files, folders, globs or caches; none searches the strain.")
    snippets: Input | None = _setting(None, "Cut-outs around glitches (.h5 or .npy), in place of strain.")
    snippet_rate: float | None = _setting(None, "Sample rate in Hz of snippets that do not state it.", 16, 1e5)
    catalog: Input | None = _setting(None, "An earlier run whose families keep their names.")
    examples: tuple[Input, ...] = _setting((), "Tables of times and labels, which name the families.")

    start: float | None = _setting(None, "First time to analyse, as GPS or UTC.")
    end: float | None = _setting(None, "Last time to analyse, as GPS or UTC.")
    segments: tuple[Input, ...] = _setting((), "Segment files; only times within them are analysed.")
    quality: tuple[str, ...] = _setting(("DATA",), "GWOSC quality flags that must pass, such as BURST_CAT2.")
    keep_injections: bool = _setting(False, "Also analyse times that GWOSC marks as transient hardware injections.")
    min_snr: float | None = _setting(None, "Skip glitches below this SNR.", 0)
    max_snr: float | None = _setting(None, "Skip glitches above this SNR.", 0)
    min_frequency: float | None = _setting(None, "Skip glitches that peak below this frequency, in Hz.", 0)
    max_frequency: float | None = _setting(None, "Skip glitches that peak above this frequency, in Hz.", 0)

    out: Path | None = _setting(None, "The run folder to write.")
    cache: Path | None = _setting(None, "Folder for finished work; null is .glitchclust-cache beside the run folder.")
    seed: int = _setting(0, "Seed of every random choice.", 0)
    workers: int | None = _setting(None, "Cores to use; null uses all. The result does not depend on it.", 1, 1024)
    scheduler: str | None = _setting(None, "Address of a Dask scheduler (needs the dask extra).")

    signal: SignalConfig = SignalConfig()
    model: ModelConfig = ModelConfig()
    sampler: SamplerConfig = SamplerConfig()
    batch: BatchConfig = BatchConfig()
