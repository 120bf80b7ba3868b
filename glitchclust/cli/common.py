"""What several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from glitchclust.runs.run import Run

PATH = click.Path(path_type=Path)
_SHOWN_CLUSTERS = 30

run_folder = click.argument("run_dir", type=PATH)
overwrite_flag = click.option("--overwrite", is_flag=True, help="Replace what an earlier command wrote there.")


def show(result: "Run", folder: Path | None) -> None:
    clusters = result.clusters
    click.echo(f"{'cluster':<20} {'size':>7} {'share':>6} {'SNR':>7} {'peak Hz':>8} {'duration s':>10}")
    for row in clusters.drop(clusters.index[_SHOWN_CLUSTERS:-1]).to_dict("records"):
        line = "{name:<20} {size:>7} {share:>6.1%} {snr:>7.1f} {peak_frequency:>8.1f} {duration:>10.4f}".format(**row)
        click.echo(line.replace("nan", "  -") + ("  new" if row["new"] and result.inherited.names else ""))
    if len(clusters) > _SHOWN_CLUSTERS + 1:
        click.echo(f"and {len(clusters) - _SHOWN_CLUSTERS - 1} smaller ones, in clusters.csv")
    click.echo(
        f"Glitches: {len(result.assignments)}, families: {len(result.family_sizes)}, skipped: {len(result.skipped)}."
    )
    if result.sampling:
        click.echo(result.sampling.outcome)
    click.echo(f"The results are in {folder}: open report.html there.")
