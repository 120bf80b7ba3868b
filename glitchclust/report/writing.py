"""The page and the plots of a run folder."""

import tempfile
from pathlib import Path

from glitchclust.report.family_charts import FamilyCharts
from glitchclust.report.overview import featured, groups
from glitchclust.report.page import PAGE, Charts, render_page
from glitchclust.report.pictures import FAMILY_FILES, PLOTS, write_chart, write_families, write_panels
from glitchclust.report.run_charts import feature_map, glitchgram, trace_chart, trace_names
from glitchclust.report.timeline import has_timeline, rate_chart
from glitchclust.runs.run import Run


def write_report(run: Run, folder: str | Path) -> None:
    """Write report.html and plots/ in a folder. Nothing there changes until all is drawn, and other files stay."""
    folder, charts = Path(folder).expanduser(), _charts(run)
    (folder / PLOTS).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".drawing-", dir=folder) as name:
        scratch = Path(name)
        (scratch / PAGE).write_text(render_page(run, charts), encoding="utf-8")
        write_families(charts.families, scratch)
        for stem, chart in charts.overall.items():
            write_chart(chart, scratch / f"{stem}.png")
        if charts.traces:
            write_panels(charts.traces, scratch / "traces.png")
        fresh = {picture.replace(folder / PLOTS / picture.name) for picture in list(scratch.glob("*.png"))}
        (scratch / PAGE).replace(folder / PAGE)
    for stale in set((folder / PLOTS).glob(FAMILY_FILES)) - fresh:
        stale.unlink()


def _charts(run: Run) -> Charts:
    coloured = groups(run)
    overall = {"glitchgram": glitchgram(run), "rates": rate_chart(run, coloured)} if has_timeline(run) else {}
    if (features := feature_map(run)).marks:
        overall["features"] = features
    shown = featured(run)
    families = [FamilyCharts(run, group) for group in coloured if shown.get(group.name) == group.colour]
    return Charts(families, overall, [trace_chart(run, name) for name in trace_names(run)])
