"""The page and the plots of a run folder."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from glitchclust.base.folders import amended
from glitchclust.report.family_charts import FamilyCharts
from glitchclust.report.overview import featured, groups
from glitchclust.report.page import PAGE, Charts, render_page
from glitchclust.report.pictures import FAMILY_FILES, PLOTS, write_chart, write_families, write_panels
from glitchclust.report.run_charts import feature_map, glitchgram, trace_chart, trace_names
from glitchclust.report.timeline import has_timeline, rate_chart
from glitchclust.runs.run import Run

_PICTURES = tuple(
    f"{PLOTS}/{name}" for name in (FAMILY_FILES, "glitchgram.png", "rates.png", "features.png", "traces.png")
)


def write_report(run: Run, folder: str | Path) -> None:
    """Write report.html and plots/ in a folder. Nothing there changes until all is drawn, and other files stay."""
    charts = charts_of(run)
    with amended(Path(folder), _PICTURES) as scratch, ThreadPoolExecutor(1) as pool:
        pictures = pool.submit(_write_pictures, charts, scratch / PLOTS)  # compressing them leaves the GIL free
        (scratch / PAGE).write_text(render_page(run, charts), encoding="utf-8")
        pictures.result()


def _write_pictures(charts: Charts, folder: Path) -> None:
    folder.mkdir()
    write_families(charts.families, folder)
    for stem, chart in charts.overall.items():
        write_chart(chart, folder / f"{stem}.png")
    if charts.traces:
        write_panels(charts.traces, folder / "traces.png")


def write_page(run: Run, folder: Path) -> None:
    """report.html alone, straight into a scratch folder."""
    (folder / PAGE).write_text(render_page(run, charts_of(run)), encoding="utf-8")


def charts_of(run: Run) -> Charts:
    coloured = groups(run)
    overall = {"glitchgram": glitchgram(run), "rates": rate_chart(run, coloured)} if has_timeline(run) else {}
    if (features := feature_map(run)).marks:
        overall["features"] = features
    shown = featured(run)
    families = [FamilyCharts(run, group) for group in coloured if shown.get(group.name) == group.colour]
    return Charts(families, overall, [trace_chart(run, name) for name in trace_names(run)])
