"""Commands that hand a run to other tools, or compare it with their results."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from glitchclust.cli.common import PATH, overwrite_flag, run_folder, start_numba, text_table

if TYPE_CHECKING:
    import pandas as pd

_SHOWN_ROWS = 40

_out_folder = click.option("--out", type=PATH, metavar="DIR", required=True, help="The folder to write.")
_include_chirps = click.option(
    "--include-chirps", is_flag=True, help="Spare no row, even if a merger explains it better than a glitch does."
)


@click.command()
@run_folder
@_out_folder
@click.option("--family", "families", multiple=True, metavar="NAME", help="Only this family; may be repeated.")
@click.option("--pad", default=0.0, show_default=True, metavar="SECONDS", help="Added to each end of each veto.")
@click.option("--gate-snr", default=100.0, show_default=True, metavar="SNR", help="Gate the glitches this loud.")
@_include_chirps
@overwrite_flag
def export(run_dir: Path, out: Path, **options: Any) -> None:
    """Write each family's triggers, veto segments and prototype."""
    from glitchclust.exports import command

    start_numba()
    table = command.export(run_dir, out, **options)
    _show(table, dead_time="{:.3f} s", live_time="{:.1f} s", dead_share="{:.3%}", efficiency="{:.1%}")
    _show_spared(out, "No veto or gate covers")
    click.echo(f"The exports are in {out}.")


@click.command()
@run_folder
@_out_folder
@click.option("--family", "families", multiple=True, metavar="NAME", help="Remove its glitches; may be repeated.")
@click.option("--time", multiple=True, metavar="T", help="Remove the glitch at this time; may be repeated.")
@click.option("--protect", nargs=2, multiple=True, metavar="START END", help="Leave this untouched; may be repeated.")
@click.option(
    "--signal", multiple=True, type=PATH, help="A known waveform in strain, to fit with the glitches and leave."
)
@_include_chirps
@click.option("--strain", multiple=True, type=PATH, help="Where the run's strain is now, if it has moved.")
@overwrite_flag
def subtract(run_dir: Path, out: Path, strain: tuple[Path, ...], signal: tuple[Path, ...], **options: Any) -> None:
    """Write the run's strain without some glitches. What else lies beside them stays."""
    from glitchclust.subtraction import command, residuals

    start_numba()
    table = command.subtract(run_dir, out, strain=strain or None, signal=signal or None, **options)
    if len(table):
        _show(residuals.summary(table), "{:.1f}")
        click.echo("Noise alone measures an SNR near 5; still_seen counts the windows that hold more than noise.")
        click.echo("could_hide counts the long glitches and trains, with which a signal beneath them may have gone.")
    else:
        click.echo("Nothing was removed.")
    _show_spared(out, "The strain keeps")
    if len(signals := table.dropna(subset="signal_snr_before")):
        click.echo("The known signal's SNR, by the glitch that it meets:")
        _show(signals[["gps_time", "signal_snr_before", "signal_snr_after"]], "{:.1f}", gps_time="{:.3f}")
    if len(beside := table.dropna(subset="other_snr").sort_values("other_snr")):
        loudest = beside.iloc[-1]
        click.echo(
            f"Something else lies in the window of {len(beside)} of the glitches, and was left there. "
            f"The loudest has SNR {loudest.other_snr:.0f}, at GPS {loudest.other_time:.3f}."
        )
    click.echo(f"In {out}: the strain in {command.STRAIN}/, {command.RESIDUALS}, and Q-scans in {command.SCANS}/.")


@click.command()
@run_folder
@click.argument("labels", type=PATH)
@click.option("--column", metavar="NAME", help="The column of labels, if it has none of the usual names.")
@click.option(
    "--tolerance",
    type=float,
    metavar="SECONDS",
    help="How far times may differ.  [default: 0.5, or within the train]",
)
@click.option("--confidence", default=0.9, show_default=True, help="How sure both sides of a listed disagreement are.")
@click.option("--out", type=PATH, metavar="DIR", help="The folder to write.  [default: RUN_DIR/evaluation]")
@overwrite_flag
def evaluate(run_dir: Path, labels: Path, out: Path | None, **options: Any) -> None:
    """Compare a run with labels, such as Gravity Spy's."""
    from glitchclust import evaluation

    out = out or run_dir / "evaluation"
    result = evaluation.evaluate(run_dir, labels, out, **options)
    _show(result.labels)
    lines = (
        "Matched {matched} glitches with the column {column!r}. Unmatched glitches: {glitches_unmatched}, "
        "unmatched rows: {rows_unmatched}, rows left out (other detector, repeated or unlabelled): {rows_left_out}.\n"
        "Misplaced: {misplaced:.3f}, ARI: {ari:.3f}, AMI: {ami:.3f}, calibration error: {calibration_error:.3f}."
    )
    click.echo(lines.format(column=result.column, **result.counts, **result.scores))
    if not math.isnan(wrong := result.scores.get("names_wrong", math.nan)):
        click.echo(f"Of the labels that are standard classes, looks_like gives another name, or none, to {wrong:.3f}.")
    click.echo(f"Confident disagreements: {len(result.disagreements)}. The tables and the plot are in {out}.")


def _show_spared(out: Path, outcome: str) -> None:
    import pandas as pd

    from glitchclust.chirps.screen import SPARED

    path = out.expanduser() / SPARED
    if path.exists() and len(spared := pd.read_csv(path, converters={"cluster": str})):
        click.echo(f"\nSpared, since a merger explains them better than a glitch does: {len(spared)}. {outcome} them.")
        _show(spared.drop(columns=["start_time", "end_time"]), "{:.1f}", gps_time="{:.3f}")
        click.echo(f"They are listed in {SPARED}. That does not show them to be astrophysical.")
        click.echo("--include-chirps treats them as glitches.\n")


def _show(table: "pd.DataFrame", numbers: str = "{:.3f}", **formats: str) -> None:
    click.echo(text_table(table.head(_SHOWN_ROWS), numbers, **formats) if len(table) else "The run has no families.")
    if len(table) > _SHOWN_ROWS:
        click.echo(f"and {len(table) - _SHOWN_ROWS} more")
