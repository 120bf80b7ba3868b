"""The command that seeks each family's cause among the auxiliary channels."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from glitchclust.base.errors import GlitchclustError
from glitchclust.cli.common import PATH, overwrite_flag, printable, run_folder, text_table
from glitchclust.cli.running import GlobCommand

if TYPE_CHECKING:
    from glitchclust.runs.witnesses import Witnesses

_SHOWN_ROWS = 40
_FORMATS = {"lag": "{:+.3f}", "window": "{:g}", "snr_threshold": "{:g}", "share": "{:.1%}", "dead_share": "{:.3%}"}


@click.command(cls=GlobCommand)
@run_folder
@click.option("--aux", multiple=True, type=PATH, help="Auxiliary triggers or time series: files, folders or caches.")
@click.option("--trends", multiple=True, type=PATH, help="Slow channels, such as ground motion.")
@click.option("--motion", multiple=True, type=PATH, help="Optics' positions or velocities, for scattered light.")
@click.option("--wavelength", default="1064", metavar="NM", show_default=True, help="The laser's, for --motion.")
@click.option(
    "--channels", multiple=True, metavar="NAME", help="Read only these: names, globs, or files that list them."
)
@click.option("--unsafe", type=PATH, metavar="FILE", help="A list of channels that can only be echoes.")
@click.option("--segments", type=PATH, metavar="FILE", help="The live time, if the run or the table does not know it.")
@click.option("--column", metavar="NAME", help="A table's column of labels, if it has none of the usual names.")
@click.option("--detector", default="", metavar="IFO", help="Whose rows to take from a table of several detectors.")
@click.option("--out", type=PATH, metavar="DIR", help="Write here, and not in the run folder. A table needs it.")
@click.option("--workers", type=click.IntRange(1), metavar="N", help="Cores that search time series; all by default.")
@overwrite_flag
def witness(run_dir: Path, out: Path | None, **options: Any) -> None:
    """Find the auxiliary channels that see each family.

    A table of glitches, labelled or not, may stand in for RUN_DIR.
    """
    from glitchclust.witnesses import command

    if out is None and not command.run_folder_of(run_dir):
        cause = "is not a run folder; for a table of glitches, give --out DIR"
        raise GlitchclustError(f"{run_dir}: {cause if run_dir.expanduser().exists() else 'no such file or folder'}")
    _show(command.witness(run_dir, out=out, **options))
    click.echo(f"The tables are in {out or run_dir}: open report.html there.")


def _show(found: "Witnesses") -> None:
    from glitchclust.report.witness_wording import changed_text, notes, summary

    table = found.table[["family", "channel", "verdict", *_FORMATS, "p_value"]]
    if len(table):
        shown = table.sort_values("verdict", ascending=False, kind="stable").head(_SHOWN_ROWS)
        click.echo(text_table(shown, p_value="{:.1e}", **_FORMATS))
    if len(table) > _SHOWN_ROWS:
        click.echo(f"and {len(table) - _SHOWN_ROWS} more")
    for family, remark in notes(found):
        click.echo(printable(f"{family}: {remark}"))
    click.echo(printable(f"{summary(found)} {changed_text(found)}".strip()))
