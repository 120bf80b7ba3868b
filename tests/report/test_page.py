"""What the page says, read from its text."""

import html
import re
import shlex
from dataclasses import replace

import numpy as np
import pytest
from daily_runs import at_random, days
from edited_runs import changed
from report_runs import (
    START,
    awkward_run,
    many_families,
    untimed_run,
    with_classes,
    with_clusters,
    with_columns,
    with_doubt,
    with_news,
    with_times,
)

from glitchclust.families.standing import Doubt
from glitchclust.report import wording
from glitchclust.report.axis import utc_text
from glitchclust.report.chart import Lines
from glitchclust.report.overview import colours, groups, legend
from glitchclust.report.page import render_page
from glitchclust.report.ranking import Ranking
from glitchclust.report.writing import charts_of
from glitchclust.runs.editing import label


class Page:
    def __init__(self, run):
        self.source = render_page(run, charts_of(run)).partition("<script")[0]
        ids = set(re.findall(r'id="([^"]*)"', self.source))
        assert set(re.findall(r'href="#([^"]*)"', self.source)) <= ids
        self.first_screen = self.text('<ul id="findings"', '<div class="cards"')

    def text(self, start, end):
        markup = self.source[self.source.index(start) :].partition(end)[0]
        markup = re.sub(r"<svg.*</svg>", "", markup).replace("</td>", " | ")
        return " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())

    def card(self, name):
        return self.text(f'<a class="card" href="#family-{name}"', "</a>")

    def section(self, name):
        return self.text(f'<section class="family" id="family-{name}"', "</section>")

    def row(self, name):
        return self.text(f'<td data-text="{name}"', "</tr>")


def test_all_the_news_is_on_the_first_screen_and_each_family_s_in_its_section():
    news = [
        ("", "fall", "All are down."),
        *((f"F{n}", "rise", f"F{n} rose to {n}0 an hour.") for n in range(30, 18, -1)),
    ]
    page = Page(with_news(many_families(), *news))
    for name, _, sentence in news:
        assert sentence in page.first_screen
        assert not name or sentence in page.section(name)
    assert "rose" not in page.section("F1")


def test_a_day_of_a_chain_gives_its_own_news_and_keeps_its_colours():
    jittered = np.cumsum(np.random.default_rng(0).normal(600, 60, 130))
    steady = [at_random(seed, F1=96, F2=48, F3=72, whistle=4) for seed in range(3)]
    first, *_, today = days(*steady, {"F4": jittered} | at_random(3, F2=288, F1=96, F3=72))
    today = label(today, {"F2": "scattering"})
    page = Page(today)
    assert {"F4", "scattering"} <= set(today.news["family"])
    assert all(sentence in page.first_screen for sentence in today.news["sentence"])
    assert f"Not seen: whistle (last on {utc_text(today.live[0, 0] - 10800)[:10]})." in page.first_screen
    period, _, _, scatter = page.section("F4").split("Recurs every ")[1].split()[:4]
    assert (float(period.replace(",", "")), float(scatter)) == pytest.approx((600, 60), abs=30)
    born = first.glitches["gps_time"][first.members("F2")[0]]
    assert f"(GPS {int(born)}); 432 glitches" in page.section("scattering")
    for now, then in [("scattering", "F2"), ("F1", "F1"), ("F3", "F3")]:
        assert colours(today)[now] == colours(first)[then]


def test_new_families_that_are_no_news_and_have_no_card_are_named_too(monkeypatch):
    monkeypatch.setattr("glitchclust.report.cluster_rows.MOST_LISTED", 3)
    run = many_families()
    run = changed(run, inherited=awkward_run().inherited)
    run = with_news(with_columns(run, new={f"F{n}": True for n in range(8, 31)}), ("F8", "new", "F8 is new."))
    page = Page(run)
    assert 'class="card" href="#family-F30"' not in page.source
    assert page.first_screen.startswith("F8 is new.")
    assert "Also new: F9 (8 glitches), F10" in page.first_screen
    assert "F30 (6 glitches)." in page.first_screen


def test_doubt_is_shown_for_every_family_whatever_its_neighbour_is_called():
    run = many_families()
    run = with_clusters(run, np.where(run.cluster == "F3", "several", run.cluster))
    run = with_doubt(run, F1=Doubt(may_belong_with="several"), F2=Doubt(True), F29=Doubt(True, "F2"))
    halves = run.assignments["cluster"] + np.resize([".a", ".a", ".a", ".b"], len(run.cluster))
    page = Page(with_columns(run, {"subfamily": halves}))
    assert "may be several; may belong with F2" in page.row("F29")
    assert "may belong with several" in page.card("F1")
    assert "It may belong with several." in page.section("F1")
    assert "label RUN_DIR F1=several" in page.section("F1")
    assert "halves" not in page.section("F1")
    assert "F2.b: 2 glitches" in page.section("F2")
    assert "label RUN_DIR F2.b=NAME" in page.section("F2")


def test_a_command_on_the_page_keeps_any_name_as_one_word():
    assert shlex.split(wording.merging_command("F2", "a; $(b) 'c'"))[3:] == ["F2=a; $(b) 'c'"]
    assert shlex.split(wording.merging_command("blip", "F2"))[3:] == ["F2=blip"]
    assert shlex.split(wording.renaming_command("-x.b", "NAME"))[3:] == ["--", "-x.b=NAME"]


def test_classes_and_kinds_stand_beside_each_family():
    run = with_news(with_classes(), ("F1", "rise", "F1 rose."))
    page = Page(run)
    assert "F1 rose. It looks like Blip. Like nothing known: F3 (10 glitches)." in page.first_screen
    for name, classes, kind in [
        ("F1", "Blip", "varied"),
        ("F2", "Tomte 60%, Koi_Fish 40%", "varied"),
        ("F3", "nothing known", "repeating"),
    ]:
        assert f"Looks like {classes} " in page.card(name)
        assert kind in page.card(name)
        assert f"It looks like {classes}. It is {kind}: " in page.section(name)
        assert f"| {classes} | {kind} |" in page.row(name)
    assert list(legend(groups(run)).values()) == ["F1 (Blip)", "F2 (Tomte)", "F3"]


def test_a_run_that_recorded_no_classes_kinds_or_doubt_claims_none():
    run = awkward_run()
    older = replace(run, clusters=run.clusters.loc[:, :"exemplar_times"])
    text = Page(older).text("<header", "<footer").lower()
    assert [word for word in ("looks like", "nothing known", "varied", "stands clear") if word in text] == []


@pytest.mark.parametrize("lowest", [0.5, 0.99])
def test_a_gallery_holds_and_names_the_loudest_and_the_least_sure(lowest):
    run = with_clusters(untimed_run(), ["one"] * 90)
    loudest = run.glitches["snr"].argmax()
    unsure = (loudest + 1) % 90
    typicality = np.arange(90.0)
    typicality[[loudest, unsure]] = 100, -1
    run = with_columns(replace(run, typicality=typicality), {"probability": np.where(typicality < 0, lowest, 1)})
    gallery = Ranking(run).gallery(np.arange(90))
    assert (len(gallery), gallery[loudest], gallery[unsure]) == (12, "Loudest", "Oddest, least sure")


def test_chains_that_disagree_are_no_news_and_any_traces_are_drawn():
    run = with_times(untimed_run(), START + 40.0 * np.arange(90))
    rng = np.random.default_rng(0)
    traces = {
        "noise_scale": rng.normal(size=(8, 50_000)),
        "one_chain": rng.normal(size=30),
        "with_gaps": np.where(rng.random((2, 40)) < 0.5, -np.inf, 1.5),
        "never_set": np.full((2, 40), np.nan),
    }
    sampling = replace(
        run.sampling, converged=False, traces=traces, rhat={"noise_scale": 1.3}, family_counts=np.resize([3, 4], 9000)
    )
    run = changed(run, sampling=sampling)
    page = Page(run)
    assert "chain" not in page.first_screen
    assert "the number of families is 3 to 4" in page.text('<section id="convergence"', "</section>")
    lines = [[mark for mark in chart.marks if isinstance(mark, Lines)] for chart in charts_of(run).traces]
    assert [len(own) for own in lines] == [8, 1, 2, 2]
    assert all(line.y.size <= 200 and np.isfinite(line.y).all() for own in lines for line in own)
