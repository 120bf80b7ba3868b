"""Commands that change a run's families."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

import glitchclust
from glitchclust.base.errors import GlitchclustError
from glitchclust.base.folders import locked
from glitchclust.cli.common import PATH, overwrite_flag, printable, run_folder, show, text_table

if TYPE_CHECKING:
    from glitchclust.runs.run import Run


@click.command()
@run_folder
@click.argument("changes", metavar="[OLD=NEW]...", nargs=-1)
@click.option("--drop", metavar="NAME", multiple=True, help="Forget a family; its members become `unknown`.")
@click.option("--examples", metavar="FILE", multiple=True, help="Times and labels, which name and divide the families.")
@click.option("--withdraw", metavar="TIME|LABEL", multiple=True, help="Take back one example, or all with a label.")
@click.option("--accept", is_flag=True, help="Name the unnamed families by the standard classes that they look like.")
@click.option("--list", "listed", is_flag=True, help="List the examples so far.")
def label(
    run_dir: Path,
    changes: tuple[str, ...],
    drop: tuple[str, ...],
    examples: tuple[str, ...],
    withdraw: tuple[str, ...],
    accept: bool,
    listed: bool,
) -> None:
    """Rename, drop or teach a run's families.

    Families given the same name are merged. A subfamily, such as F1.b, becomes a family when given a name.
    """
    from glitchclust.families.supervision import count_changes

    if not (changes or drop or examples or withdraw or accept):
        if not listed:
            raise click.UsageError(
                "give OLD=NEW, such as F1=blip, or one of --accept, --examples, --withdraw, --drop and --list"
            )
        _list_examples(glitchclust.load(run_dir))
        return
    with locked(run_dir):
        before = glitchclust.load(run_dir)
        known = {*before.prototypes, *before.assignments.get("subfamily", ())} - {""}
        names = dict(_renaming(change, known) for change in changes)
        result = glitchclust.label(
            before, names, drop=drop, examples=examples or None, withdraw=withdraw, accept=accept
        )
        glitchclust.save(result, run_dir, overwrite=True)
    counts = count_changes(before.lesson, result.lesson)
    if examples or any(counts.values()):
        click.echo(f"Of the examples, {', '.join(f'{count:,} {what}' for what, count in counts.items())}.")
    if listed:
        _list_examples(result)
    show_taught(result, run_dir)
    _remark_on_witnesses(result)


def _remark_on_witnesses(result: "Run") -> None:
    from glitchclust.report.witness_wording import changed_text

    remark = changed_text(result.witnesses) if result.witnesses else ""
    if remark:
        click.echo(printable(remark))


def _list_examples(result: "Run") -> None:
    table = result.examples[["gps_time", "label", "confidence", "outcome", "cluster"]]
    click.echo(text_table(table) if len(table) else "The run has no examples.")


def show_taught(result: "Run", folder: Path | None) -> None:
    """What became of a run's examples, and then the run."""
    if result.lesson:
        from glitchclust.families.supervision import summary

        click.echo(summary(result.examples))
    show(result, folder)


def _renaming(change: str, names: Iterable[str]) -> tuple[str, str]:
    if "=" not in change:
        raise GlitchclustError(f"{change!r}: write each change as OLD=NEW, such as F1=blip")
    # A name may hold "=" itself.
    old = max((name for name in names if change.startswith(f"{name}=")), key=len, default=change.partition("=")[0])
    return old, change[len(old) + 1 :]


@click.command()
@run_folder
@click.option("--families", type=int, help="Cut the tree where it gives this many families.")
@click.option("--valley", type=float, help="Cut the tree at this valley depth; less gives more families.")
@click.option("--out", type=PATH, metavar="DIR", help="The run folder to write.")
@overwrite_flag
def recut(run_dir: Path, families: int | None, valley: float | None, out: Path | None, overwrite: bool) -> None:
    """Look at a run's families finer or coarser. With no options, list the cuts that there are."""
    from glitchclust.runs.editing import cuts

    if families is None and valley is None:
        click.echo("families  depth of the valley just crossed")
        for count, depth in cuts(glitchclust.load(run_dir)).itertuples(index=False):
            click.echo(f"{count:>8}  {depth:.3f}")
        return
    if out is None:
        raise GlitchclustError("no folder for the recut run: give --out DIR")
    with locked(out):
        result = glitchclust.recut(glitchclust.load(run_dir), families=families, valley=valley)
        glitchclust.save(result, out, overwrite=overwrite)
    show(result, out)
    _remark_on_witnesses(result)
