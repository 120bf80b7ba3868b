"""The command that shows one glitch."""

from pathlib import Path
from typing import Any

import click

import glitchclust
from glitchclust.cli.common import PATH, overwrite_flag, printable, text_table

_SHOWN_ROWS = 40
_FORMATS = {"snr": "{:.1f}", "peak_frequency": "{:.1f}", "offset": "{:+.3f}", "chance": "{:.2g}"}


@click.command()
@click.argument("run_dirs", metavar="RUN_DIR...", nargs=-1, required=True, type=PATH)
@click.option("--time", metavar="T", required=True, help="GPS seconds, or UTC.")
@click.option("--strain", multiple=True, type=PATH, help="Strain at that time, if no run has it or it has moved.")
@click.option("--channel", metavar="NAME", help="Its channel.  [default: the run's, or the only one]")
@click.option("--detector", metavar="IFO", help="Whose glitch is meant, if the runs or the strain are of several.")
@click.option("--similar", type=click.IntRange(0), default=10, show_default=True, metavar="N", help="Likes to list.")
@click.option("--out", type=PATH, metavar="DIR", help="The folder to write.  [default: RUN_DIR/shown/GPS]")
@overwrite_flag
def show(
    run_dirs: tuple[Path, ...], time: str, strain: tuple[Path, ...], out: Path | None, overwrite: bool, **options: Any
) -> None:
    """Draw the glitch at a time as it was recorded, and find its family and its likes."""
    from glitchclust.base.gpstime import to_gps
    from glitchclust.showing.finding import NEARBY

    folder = out or run_dirs[0] / "shown" / f"{to_gps(time):.3f}"
    shown = glitchclust.show(run_dirs, time, folder, strain=strain or None, overwrite=overwrite or not out, **options)
    for sentence in shown.sentences():
        click.echo(printable(sentence))
    if shown.has_time and not len(shown.nearby):
        click.echo(f"No other glitch is known within {NEARBY:g} s.")
    for title, table in {f"Within {NEARBY:g} s": shown.nearby, "Most similar": shown.similar}.items():
        if len(table):
            columns = table.drop(columns=["row", *["detector", "run"] * (len(run_dirs) == 1)])
            click.echo(f"\n{title}:\n{text_table(columns.head(_SHOWN_ROWS), **_FORMATS)}")
        if len(table) > _SHOWN_ROWS:
            click.echo(f"and {len(table) - _SHOWN_ROWS} more")
    click.echo(f"\nThe pictures and tables are in {folder}: open glitch.png there.")
