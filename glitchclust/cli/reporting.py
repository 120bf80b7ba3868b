"""Commands that draw a run."""

from pathlib import Path

import click

import glitchclust
from glitchclust.cli.common import run_folder


@click.command()
@run_folder
def plot(run_dir: Path) -> None:
    """Redraw a run's plots and report page."""
    from glitchclust.report import write_report

    write_report(glitchclust.load(run_dir), run_dir)
    click.echo(f"Drew {run_dir / 'report.html'} and the plots in {run_dir / 'plots'}.")


@click.command()
@run_folder
@click.option("--glitches", type=click.IntRange(1), metavar="M", required=True, help="How far ahead to look.")
def forecast(run_dir: Path, glitches: int) -> None:
    """Forecast the new families among the next M glitches."""
    from glitchclust.report.pictures import PLOTS, write_chart
    from glitchclust.report.run_charts import forecast_chart

    result = glitchclust.load(run_dir).forecast(glitches)
    click.echo(result.summary())
    path = run_dir.expanduser() / PLOTS / f"forecast-{glitches}.png"
    path.parent.mkdir(exist_ok=True)
    write_chart(forecast_chart(result), path)
    click.echo(f"The plot is {path}.")
