"""The command that shows one glitch."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import glitchclust
from glitchclust.cli.common import PATH, overwrite_flag, printable, text_table

if TYPE_CHECKING:
    from glitchclust.showing.shown import Shown

_SHOWN_ROWS = 40
_FORMATS = {"snr": "{:.1f}", "peak_frequency": "{:.1f}", "offset": "{:+.3f}", "chance": "{:.2g}"}
_FORMATS |= dict.fromkeys(["signal_share", "signal_share_in_time"], "{:.1%}")


@click.command()
@click.argument("run_dirs", metavar="[RUN_DIR]...", nargs=-1, type=PATH)
@click.option("--time", metavar="T", required=True, help="GPS seconds, or UTC.")
@click.option("--strain", multiple=True, type=PATH, help="Strain at that time, of one detector or several.")
@click.option("--signal", multiple=True, type=PATH, help="A candidate's waveform in strain, for each detector.")
@click.option(
    "--channel", multiple=True, metavar="NAME", help="One for each detector.  [default: the run's, or the only one]"
)
@click.option("--detector", metavar="IFO", help="Only this one, if the runs or the strain are of several.")
@click.option("--similar", type=click.IntRange(0), default=10, show_default=True, metavar="N", help="Likes to list.")
@click.option("--out", type=PATH, metavar="DIR", help="The folder to write.  [default: shown/GPS, in the first run]")
@overwrite_flag
def show(
    run_dirs: tuple[Path, ...],
    time: str,
    strain: tuple[Path, ...],
    signal: tuple[Path, ...],
    out: Path | None,
    overwrite: bool,
    **options: Any,
) -> None:
    """Draw the glitch or candidate at a time as it was recorded, and find its family and its likes."""
    from glitchclust.base.gpstime import to_gps

    folder = out or Path(*run_dirs[:1], "shown", f"{to_gps(time):.3f}")
    options |= {"strain": strain or None, "signal": signal or None, "overwrite": overwrite or not out}
    shown = glitchclust.show(run_dirs, time, folder, **options)
    for one in shown, *shown.others:
        _print(one, len(run_dirs) > 1 or bool(shown.others and run_dirs))
    click.echo(f"The pictures and tables are in {folder}: open {next(iter(shown.pictures))} there.")


def _print(shown: "Shown", with_runs: bool) -> None:
    from glitchclust.showing.finding import NEARBY

    for sentence in shown.sentences():
        click.echo(printable(sentence))
    near = f"within {NEARBY:g} s" + ", or during the signal" * bool(shown.signal)
    if shown.has_time and not len(shown.nearby):
        click.echo(f"No other glitch is known {near}.")
    for title, table in {near.capitalize(): shown.nearby, "Most similar": shown.similar}.items():
        if len(table):
            columns = table.drop(columns=["row", *["detector", "run"] * (not with_runs)]).dropna(axis=1, how="all")
            click.echo(f"\n{title}:\n{text_table(columns.head(_SHOWN_ROWS), **_FORMATS)}")
        if len(table) > _SHOWN_ROWS:
            click.echo(f"and {len(table) - _SHOWN_ROWS} more")
    click.echo()
