"""Commands that draw a run."""

from pathlib import Path

import click

import glitchclust
from glitchclust.base.folders import amended, locked
from glitchclust.cli.common import run_folder


@click.command()
@run_folder
def plot(run_dir: Path) -> None:
    """Redraw a run's plots and report page."""
    from glitchclust.report import write_report

    with locked(run_dir):
        write_report(glitchclust.load(run_dir), run_dir)
    click.echo(f"Drew {run_dir / 'report.html'} and the plots in {run_dir / 'plots'}.")


@click.command()
@run_folder
@click.option("--glitches", type=click.IntRange(1), metavar="M", required=True, help="How far ahead to look.")
def forecast(run_dir: Path, glitches: int) -> None:
    """Forecast the new families among the next M glitches."""
    from glitchclust.report.pictures import PLOTS, write_chart
    from glitchclust.report.run_charts import forecast_chart

    name = Path(PLOTS, f"forecast-{glitches}.png")
    with locked(run_dir):
        result = glitchclust.load(run_dir).forecast(glitches)
        click.echo(result.summary())
        with amended(run_dir, (f"{PLOTS}/forecast-{glitches}.*",)) as scratch:
            (scratch / PLOTS).mkdir()
            write_chart(forecast_chart(result), scratch / name)
    click.echo(f"The plot is {run_dir.expanduser() / name}.")
