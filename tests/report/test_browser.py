import shutil

import numpy as np
import pytest
from report_runs import AWKWARD_NAMES, START, awkward_run, repeated, untimed_run, with_clusters, with_times

from glitchclust.report import write_report
from glitchclust.report.run_charts import feature_map, glitchgram

sync_api = pytest.importorskip("playwright.sync_api")
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("there is no chromium on PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    write_report(awkward_run(), folder)
    return folder


@pytest.fixture
def visit(browser):
    """Opens a folder's page, and checks afterwards that it raised no error and asked for nothing else."""
    page, problems, opened = browser.new_page(viewport={"width": 1280, "height": 720}), [], []
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: message.type == "error" and problems.append(message.text))
    page.on("request", lambda request: request.url.startswith(("data:", *opened)) or problems.append(request.url))

    def open_page(folder):
        opened.append((folder / "report.html").as_uri())
        page.goto(opened[-1])
        return page

    yield open_page
    page.close()
    assert problems == []


def point_at(page, figure, chart, row):
    """Move to where the figure's axes put a glitch, and return the note."""
    page.locator(f"#{figure} canvas").scroll_into_view_if_needed()
    axes = page.locator(f"#{figure} svg svg").evaluate(
        """svg => { const m = svg.ownerSVGElement.getScreenCTM(), b = svg.viewBox.baseVal;
                    return [m.e + m.a * b.x, m.f + m.d * b.y, m.a * b.width, m.d * b.height]; }"""
    )
    ((x, y),) = [(mark.x[at], mark.y[at]) for mark in chart.marks for at in np.flatnonzero(mark.rows == row)]
    page.mouse.move(axes[0] + axes[2] * chart.x.fraction(x), axes[1] + axes[3] * (1 - chart.y.fraction(y)))
    return page.locator("#tip").inner_text().splitlines()


def column(page, table, number):
    return page.locator(f"#{table} tbody td:nth-child({number})").all_text_contents()


def test_the_first_screen_has_every_family_and_the_news(visit, awkward):
    page = visit(awkward)
    assert sorted(page.locator(".card .name").all_text_contents()) == sorted(AWKWARD_NAMES)
    for card in page.locator(".card").all():
        assert card.bounding_box()["y"] + card.bounding_box()["height"] < 720
        assert "15 · 16.7%" in card.inner_text()
    assert page.locator(".card:has(em) .name").all_text_contents() == ['<b>&"x']
    findings = page.locator("#findings").inner_text()
    assert 'New family <b>&"x: 15 glitches, first seen 2019-04-01 15:00:20 UTC (GPS 1238166038).' in findings
    assert "1 known family was not seen." in findings
    assert "1: <i>a gap</i>" in page.locator("#skipped").inner_text()


def test_pointing_shows_a_glitch_s_time_and_family(visit, awkward):
    page, run = visit(awkward), awkward_run()
    note = point_at(page, "glitchgram", glitchgram(run), 4)
    assert note[:3] == ["</script>", "GPS 1238166198.250", "2019-04-01 15:03:00.250 UTC"]
    chart = feature_map(run)
    _, row = max(pair for mark in chart.marks for pair in zip(mark.y, mark.rows, strict=True))
    assert point_at(page, "features", chart, row)[:2] == [run.cluster[row], f"GPS {START + 20.25 + 40 * row:.3f}"]


def test_a_name_in_the_legend_shows_that_family_alone(visit, awkward):
    page = visit(awkward)
    inked = """canvas => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data
                               .filter((value, at) => at % 4 == 3 && value).length"""
    everything = page.locator("#glitchgram canvas").evaluate(inked)
    page.locator("#legend").get_by_text('<b>&"x').click()
    assert page.locator("#glitchgram canvas").evaluate(inked) == pytest.approx(everything / 6, rel=0.1)


def test_tables_sort_by_number_both_ways_with_blanks_last(visit, awkward):
    page, run = visit(awkward), awkward_run()
    for ascending in (True, False):
        for table in ("clusters", "glitches"):
            page.locator(f"#{table}").get_by_role("button", name="SNR").click()
        names = run.clusters.sort_values("snr", ascending=ascending)["name"].tolist()
        assert page.locator("#clusters .name").all_text_contents() == names
        glitches = run.assignments.sort_values("snr", ascending=ascending)
        assert column(page, "glitches", 1) == glitches["cluster"].tolist()
        assert column(page, "glitches", 2) == [f"{time:.3f}" for time in glitches["gps_time"]]


def test_a_period_is_news(visit, tmp_path):
    run = with_clusters(untimed_run(), ["clock"] * 90)
    write_report(with_times(run, START + 20.0 + 40 * np.arange(90), [START, START + 3600]), tmp_path)
    findings = visit(tmp_path).locator("#findings").inner_text()
    assert float(findings.split("Periodic: clock every ")[1].split()[0]) == pytest.approx(40, rel=0.005)


def test_snippets_without_times_show_none(visit, tmp_path):
    run = with_clusters(untimed_run(), ["one"] * 90)
    write_report(run, tmp_path)
    page, chart = visit(tmp_path), feature_map(run)
    row = chart.marks[0].y.argmax()
    assert point_at(page, "features", chart, row)[:2] == ["one", f"Glitch {row + 1}"]
    assert "UTC" not in page.locator("body").text_content().split("Drawn by")[0].split("config.yaml")[0]


def test_a_hundred_thousand_glitches_fit_in_ten_megabytes(visit, tmp_path):
    run = repeated(with_clusters(untimed_run(), ["a", "b"] * 45), 100_000)
    write_report(run, tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 10**7
    page = visit(tmp_path)
    for _ in range(2):
        page.locator("#glitches").get_by_role("button", name="GPS").click()
    assert column(page, "glitches", 2)[0] == f"{run.assignments['gps_time'].max():.3f}"
    time = float(point_at(page, "glitchgram", glitchgram(run), 50_000)[1].removeprefix("GPS "))
    assert time == pytest.approx(run.assignments["gps_time"][50_000], abs=5000)
