"""The command that follows a series of runs."""

from pathlib import Path

import click

import glitchclust
from glitchclust.cli.common import PATH, overwrite_flag, printable

_SHOWN_NEWS = 40


@click.command()
@click.argument("run_dirs", metavar="RUN_DIR...", nargs=-1, required=True, type=PATH)
@click.option("--out", type=PATH, metavar="DIR", required=True, help="The folder to write.")
@overwrite_flag
def history(run_dirs: tuple[Path, ...], out: Path, overwrite: bool) -> None:
    """Follow each family's rate and shape along a series of runs, with the news of each run."""
    from glitchclust.report.history_page import PAGE, headline

    result = glitchclust.history(run_dirs, out, overwrite=overwrite)
    if len(result.news) > _SHOWN_NEWS:
        click.echo(f"The latest {_SHOWN_NEWS} items:")
    for run, sentence in result.news[["run", "sentence"]].tail(_SHOWN_NEWS).itertuples(index=False):
        click.echo(printable(f"{run}: {sentence}"))
    click.echo(f"{headline(result)}. The tables are in {out}: open {PAGE} there.")
