"""The command that follows a chain of runs."""

from pathlib import Path

import click

import glitchclust
from glitchclust.cli.common import PATH, overwrite_flag

_SHOWN_CHANGES = 40


@click.command()
@click.argument("run_dirs", metavar="RUN_DIR...", nargs=-1, required=True, type=PATH)
@click.option("--out", type=PATH, metavar="DIR", required=True, help="The folder to write.")
@overwrite_flag
def history(run_dirs: tuple[Path, ...], out: Path, overwrite: bool) -> None:
    """Follow each family's rate along a chain of runs, and find when it changed."""
    from glitchclust.report.history_page import PAGE, change_sentence, headline

    result = glitchclust.history(run_dirs, out, overwrite=overwrite)
    if len(result.changes) > _SHOWN_CHANGES:
        click.echo(f"The latest {_SHOWN_CHANGES} changes:")
    for change in result.changes.tail(_SHOWN_CHANGES).to_dict("records"):
        click.echo(f"{change['family']} {change_sentence(change)}")
    click.echo(f"{headline(result)}. The tables are in {out}: open {PAGE} there.")
