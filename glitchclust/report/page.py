"""report.html: one file, with everything it shows inside it."""

import json
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from urllib.parse import quote

import jinja2
import numpy as np

from glitchclust import __version__
from glitchclust.base.user_cache import user_cache
from glitchclust.config.parsing import config_to_yaml
from glitchclust.families.supervision import summary
from glitchclust.report import wording
from glitchclust.report.axis import duration_text, utc_text
from glitchclust.report.chart import Chart, size_key
from glitchclust.report.cluster_rows import MOST_NAMED, cluster_rows, first_screen, listed
from glitchclust.report.family_charts import FamilyCharts
from glitchclust.report.overview import HANDFUL, MOST_FEATURED, OTHERS
from glitchclust.report.page_data import page_data
from glitchclust.report.ranking import Ranking
from glitchclust.report.run_charts import forecast_chart
from glitchclust.report.scan_charts import has_scan
from glitchclust.report.svg import svg
from glitchclust.report.timeline import has_timeline, time_span
from glitchclust.report.witnesses import witness_context
from glitchclust.runs.run import Run

PAGE = "report.html"
MOST_BYTES = 10_000_000
MOST_SKIPPED = 200

_DATA = "<!--data-->"  # no name can hold this, once escaped


@dataclass(frozen=True)
class Charts:
    """All that is drawn of a run."""

    families: list[FamilyCharts]
    overall: dict[str, Chart]  # by the name of the file; what the run cannot show is left out
    traces: list[Chart]


class _CompiledTemplates(jinja2.FileSystemBytecodeCache):
    """Compiling the templates takes longer than filling them in."""

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with suppress(OSError):  # a full home folder must not cost a run its report
            super().dump_bytecode(bucket)


@cache
def templates() -> jinja2.Environment:
    folder = user_cache()
    made = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        bytecode_cache=_CompiledTemplates(str(folder), f"template-{__version__}-%s") if folder else None,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters.update(utc=utc_text, moment=wording.moment, duration=duration_text, counted=wording.counted)
    made.filters.update(anchor=lambda name: f"family-{quote(name, safe='')}", figures=wording.figures)
    made.globals.update(svg=svg, size_key=size_key, wording=wording)
    return made


def render_page(run: Run, charts: Charts) -> str:
    ranking = Ranking(run)
    clusters = cluster_rows(run, charts.families, ranking)
    forecast = run.forecast(max(len(run.assignments), 100))
    context = {
        "run": run,
        "version": __version__,
        "timed": has_timeline(run),
        "span": time_span(run) if has_timeline(run) or len(run.live) else None,
        "live": float(np.diff(run.live).sum()),
        "clusters": clusters,
        "by_name": {row["name"]: row for row in clusters},
        "listed": listed(clusters),
        "first_screen": first_screen(clusters),
        "families": [row for row in clusters if row["charts"]],
        "news": run.news.to_dict("records"),
        "overall": charts.overall,
        "others": OTHERS,
        "recorded": has_scan(run).all(),
        "traces": charts.traces,
        "taught": summary(run.examples) if run.lesson else "",
        "witnesses": witness_context(run.witnesses),
        "forecast": forecast,
        "forecast_chart": forecast_chart(forecast),
        "reasons": run.skipped["reason"].value_counts().head(MOST_SKIPPED).items(),
        "skipped": run.skipped.head(MOST_SKIPPED).to_dict("records"),
        "settings": config_to_yaml(run.config),
        "limits": {"families": MOST_FEATURED, "handful": HANDFUL, "named": MOST_NAMED},
    }
    page = templates().get_template(PAGE).render(context)
    maps = {name: chart for name, chart in charts.overall.items() if name != "rates"}
    in_galleries = [glitch["row"] for row in clusters for glitch in row["gallery"]]
    data = page_data(run, maps, ranking, in_galleries, MOST_BYTES - len(page.encode()))
    return page.replace(_DATA, json.dumps(data, separators=(",", ":")).replace("<", r"\u003c"))
