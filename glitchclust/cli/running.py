"""Commands that start a run, or make its inputs."""

import logging
import re
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

import glitchclust
from glitchclust.base.errors import GlitchclustError
from glitchclust.cli.common import PATH, overwrite_flag, start_numba, text_table
from glitchclust.cli.editing import show_taught
from glitchclust.config.sections import Config, SignalConfig

_NEAREST_SHOWN = 5
_SETTING_OPTIONS = {
    "strain": "PATH",
    "channel": "NAME",
    "detector": "IFO",
    "triggers": "FILE",
    "snippets": "FILE",
    "snippet_rate": "HZ",
    "catalog": "RUN_DIR",
    "examples": "FILE",
    "start": "TIME",
    "end": "TIME",
    "segments": "FILE",
    "quality": "FLAG",
    "keep_injections": None,
    "min_snr": "SNR",
    "max_snr": "SNR",
    "min_frequency": "HZ",
    "max_frequency": "HZ",
    "low_frequency": "HZ",
    "out": "DIR",
    "cache": "DIR",
    "seed": "N",
    "workers": "N",
    "scheduler": "ADDRESS",
}


class GlobCommand(click.Command):
    """Lets a shell expand a glob: `--strain a b` is `--strain a --strain b`, unless b is a config."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        repeatable = {option.opts[0] for option in self.params if option.multiple}
        spelt_out: list[str] = []
        for word in args:
            if len(spelt_out) > 1 and spelt_out[-2] in repeatable and not re.match(r"-|.*\.ya?ml$", word):
                spelt_out.append(spelt_out[-2])
            spelt_out.append(word)
        return super().parse_args(ctx, spelt_out)


def _settings(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command an optional config file, and an option for each common setting."""
    command = overwrite_flag(command)
    known = {field.name: field for section in (Config, SignalConfig) for field in fields(section)}
    for field in reversed([known[name] for name in _SETTING_OPTIONS]):
        text = field.metadata["help"].replace("null", "by default it")
        many = isinstance(field.default, tuple)
        flag = f"--{field.name.replace('_', '-')}"
        metavar = _SETTING_OPTIONS[field.name]
        form: dict[str, Any] = {"metavar": metavar, "multiple": many} if metavar else {"is_flag": True, "default": None}
        command = click.option(flag, help=text, **form)(command)
    return click.argument("config", metavar="[CONFIG.yaml]", required=False, type=PATH)(command)


def _hush_dask() -> None:
    """Its chatter and tracebacks would bury the one line that says what went wrong."""
    logging.getLogger("distributed").addHandler(logging.NullHandler())
    logging.getLogger("distributed").propagate = False


def _configured(config: Path | None, options: dict[str, Any]) -> Config:
    from glitchclust.config.parsing import make_config

    _hush_dask()
    given = {name: value for name, value in options.items() if value not in (None, ())}
    if "low_frequency" in given:
        given["signal"] = {"low_frequency": given.pop("low_frequency")}
    # An input on the command line stands in for the config's input of the other kind.
    displaced = (
        {"snippets": None} if "strain" in given else {"strain": (), "triggers": ()} if "snippets" in given else {}
    )
    resolved = make_config(config, **(displaced | given))
    if resolved.out is None:
        raise GlitchclustError("no run folder: give --out DIR")
    start_numba()
    return resolved


@click.command(cls=GlobCommand)
@_settings
def run(config: Path | None, overwrite: bool, **options: Any) -> None:
    """Cluster glitches from strain or snippets. Options override CONFIG.yaml."""
    resolved = _configured(config, options)
    show_taught(glitchclust.run(resolved, overwrite=overwrite), resolved.out)


@click.command(cls=GlobCommand)
@_settings
def classify(config: Path | None, overwrite: bool, **options: Any) -> None:
    """Assign glitches to the families of --catalog, with no sampling."""
    resolved = _configured(config, options)
    result = glitchclust.classify(resolved, overwrite=overwrite)
    nearest = result.assignments["nearest_family"]
    if len(strays := nearest[nearest != ""].value_counts().head(_NEAREST_SHOWN)):
        click.echo("The unknown glitches are nearest to:\n" + text_table(strays.reset_index(name="glitches")))
    show_taught(result, resolved.out)


@click.command()
@click.argument("set_name", metavar="[SET]", default="demo")
@click.option("--out", type=PATH, metavar="DIR", required=True, help="The folder to write.")
@click.option("--count", type=click.IntRange(1, 10**6), default=300, show_default=True, help="Triggers.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--strain/--snippets", default=True, help="Raw strain and triggers (the default), or whitened snippets.")
@overwrite_flag
def simulate(set_name: str, out: Path, count: int, seed: int, strain: bool, overwrite: bool) -> None:
    """Simulate glitches, with answers in truth.csv.

    SET: demo, detector, oddities, lookalikes, odd_pairs, trains, mains or shallow.
    """
    from glitchclust.simulate.files import write_simulation

    write_simulation(out, set_name, count, seed, strain, overwrite)
    click.echo(f"Simulated {count} triggers in {out}.")


@click.command("config")
def print_config() -> None:
    """Print the default settings as commented YAML."""
    from glitchclust.config.parsing import config_to_yaml

    click.echo(config_to_yaml(Config()), nl=False)
