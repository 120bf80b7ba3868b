"""Commands that change a run's families."""

from pathlib import Path

import click

import glitchclust
from glitchclust.base.errors import GlitchclustError
from glitchclust.cli.common import PATH, overwrite_flag, run_folder, show


@click.command()
@run_folder
@click.argument("changes", metavar="OLD=NEW...", nargs=-1, required=True)
def label(run_dir: Path, changes: tuple[str, ...]) -> None:
    """Rename a run's families. Families given the same name are merged."""
    result, names = glitchclust.load(run_dir), {}
    for change in changes:
        # A name may hold "=" itself.
        old = max((name for name in result.prototypes if change.startswith(f"{name}=")), key=len, default=None)
        if "=" not in change:
            raise GlitchclustError(f"{change!r}: write each change as OLD=NEW, such as F1=blip")
        old = old or change.partition("=")[0]
        names[old] = change[len(old) + 1 :]
    result = glitchclust.label(result, names)
    glitchclust.save(result, run_dir, overwrite=True)
    show(result, run_dir)


@click.command()
@run_folder
@click.option("--families", type=int, help="Cut the tree where it gives this many families.")
@click.option("--valley", type=float, help="Cut the tree at this valley depth; less gives more families.")
@click.option("--out", type=PATH, metavar="DIR", help="The run folder to write.")
@overwrite_flag
def recut(run_dir: Path, families: int | None, valley: float | None, out: Path | None, overwrite: bool) -> None:
    """Look at a run's families finer or coarser. With no options, list the cuts that there are."""
    result = glitchclust.load(run_dir)
    if families is None and valley is None:
        click.echo("families  from valley depth")
        for joins, depth in enumerate([0.0, *result.tree.depth]):
            click.echo(f"{result.component.max(initial=-1) + 1 - joins:>8}  {depth:.3f}")
        return
    if out is None:
        raise GlitchclustError("no folder for the recut run: give --out DIR")
    result = glitchclust.recut(result, families=families, valley=valley)
    glitchclust.save(result, out, overwrite=overwrite)
    show(result, out)
