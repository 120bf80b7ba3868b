import base64
import io
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from chained_runs import days
from edited_runs import changed
from PIL import Image
from report_runs import (
    AWKWARD_NAMES,
    START,
    awkward_run,
    repeated,
    untimed_run,
    with_clusters,
    with_times,
    without_scans,
)

from glitchclust.base.gpstime import to_gps
from glitchclust.report.axis import utc_text
from glitchclust.report.chart import colour_table
from glitchclust.report.overview import colours
from glitchclust.report.run_charts import feature_map, glitchgram
from glitchclust.report.writing import write_page
from glitchclust.runs.editing import label
from glitchclust.waveform.scans import COLUMNS, ROWS, scan_levels

sync_api = pytest.importorskip("playwright.sync_api")
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-gpu"]


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("there is no chromium on PATH")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a run's page, and checks afterwards that it raised no error and asked for nothing else."""
    problems, pages, address = [], [], (tmp_path / "report.html").as_uri()

    def open_page(run, width=1280, **options):
        write_page(run, tmp_path)
        page = browser.new_page(viewport={"width": width, "height": 720}, **options)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("request", lambda request: request.url.startswith(("data:", address)) or problems.append(request.url))
        page.goto(address)
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert problems == []


def place_of(page, figure, chart, row):
    """Where in the window the figure's axes put a glitch."""
    page.locator(f"#{figure}").scroll_into_view_if_needed()
    axes = page.locator(f"#{figure} .chart > line").evaluate_all("lines => lines.map(x => x.getBoundingClientRect())")
    ((x, y),) = [(mark.x[at], mark.y[at]) for mark in chart.marks for at in np.flatnonzero(mark.rows == row)]
    across, up = axes
    return across["x"] + across["width"] * chart.x.fraction(x), up["bottom"] - up["height"] * chart.y.fraction(y)


def said(page, where):
    """The family and the facts of the glitch that is shown there."""
    return [page.locator(f"{where} h3").inner_text(), *page.locator(f"{where} .facts").inner_text().splitlines()]


def column(page, table, number):
    return page.locator(f"#{table} tbody td:nth-child({number})").all_text_contents()


def every_page(page, number):
    cells, onward = column(page, "glitches", number), page.get_by_label("Next page of glitches", exact=True)
    while onward.get_attribute("aria-disabled") == "false":
        onward.press("Enter")
        cells += column(page, "glitches", number)
    return cells


def find(page, text):
    page.locator("#find input").fill(text)
    page.keyboard.press("Enter")
    return page.locator("#found").inner_text()


def levels_in(image):
    """Read back from the colours of an SVG image, with the lowest frequency first."""
    picture = Image.open(io.BytesIO(base64.b64decode(image.get_attribute("href").partition(",")[2])))
    pixels = np.asarray(picture.convert("RGB").resize((COLUMNS, ROWS), Image.Resampling.NEAREST), int)[::-1]
    return (
        np.abs(pixels[:, :, None] - np.frombuffer(colour_table(16), np.uint8).reshape(-1, 3)).sum(axis=3).argmin(axis=2)
    )


def shows_scan_of(image, run, row):
    return np.abs(levels_in(image) - scan_levels(run.glitches.scans)).mean(axis=(1, 2)).argmin() == row


def test_the_first_screen_has_every_family_and_the_news(visit):
    run = awkward_run()
    page = visit(changed(run, sampling=replace(run.sampling, converged=False)))
    assert sorted(page.locator(".card .name").all_text_contents()) == sorted(AWKWARD_NAMES)
    for card in page.locator(".card").all():
        assert card.bounding_box()["y"] + card.bounding_box()["height"] < 720
        assert "15 · 16.7%" in card.inner_text()
        assert "15 an hour" in card.inner_text()
    assert page.locator(".card:has(em) .name").all_text_contents() == ['<b>&"x']
    findings = page.locator("#findings").inner_text()
    assert 'New family <b>&"x: 15 glitches, first seen 2019-04-01 15:00:20 UTC (GPS 1238166038).' in findings
    assert "Not seen: absent." in findings
    assert "The chains disagree" in findings
    assert "1 trigger was skipped" in findings
    assert "1: <i>a gap</i>" in page.locator("#skipped").inner_text()
    for name in ('<b>&"x', "absent"):
        page.locator("#findings").get_by_role("link", name=name).first.click()
        assert page.locator(":target .name").first.inner_text() == name
    assert page.url.endswith("#family-absent")


def test_a_dot_shows_its_glitch_and_a_kept_note_is_released(visit):
    run = awkward_run()
    page, chart = visit(run), feature_map(run)
    _, row = max(pair for mark in chart.marks for pair in zip(mark.y, mark.rows, strict=True))
    page.mouse.move(*place_of(page, "features", chart, row))
    assert said(page, "#tip")[:2] == [run.cluster[row], f"GPS {START + 20.25 + 40 * row:.3f}"]
    page.mouse.click(*place_of(page, "glitchgram", glitchgram(run), 4))
    page.mouse.move(0, 0)
    facts = ["</script>", "GPS 1238166198.250", "2019-04-01 15:03:00.250 UTC", f"Probability {run.probability[4]:.3f}"]
    assert said(page, "#tip")[:4] == facts
    assert shows_scan_of(page.locator("#tip image"), run, 4)
    page.keyboard.press("Escape")
    assert page.locator("#tip").is_hidden()
    page.mouse.click(*place_of(page, "glitchgram", glitchgram(run), 4))
    page.locator("#legend").get_by_text("</script>").click()
    assert page.locator("#tip").is_visible()
    page.locator("#legend").get_by_role("button", name="_x").press("Enter")
    assert page.locator("#tip").is_hidden()


def test_the_choice_of_a_family_applies_to_maps_rates_and_table_and_can_be_undone(visit):
    run = awkward_run()
    page, colour = visit(run), colours(run)["$x^$"]
    whole = page.locator("#maps .pair").inner_html()
    page.locator("#legend").get_by_text("$x^$").click()
    for figure in ("glitchgram", "features"):
        paths = page.locator(f"#{figure} .dots path").all()
        assert {path.get_attribute("stroke") for path in paths} == {colour}
        assert sum(path.get_attribute("d").count("h0") for path in paths) == 15
    # One glitch in a bin of 2 minutes is 30 an hour.
    tick = page.locator("#rates g.y > svg", has_text="30").locator("line").bounding_box()
    assert page.locator(f"#rates path[fill='{colour}']").bounding_box()["y"] == pytest.approx(tick["y"], abs=1)
    assert page.locator("#rates .marks path").count() == 2
    assert every_page(page, 1) == ["$x^$"] * 15
    page.locator("#legend").get_by_text("All").click()
    assert page.locator("#maps .pair").inner_html() == whole
    assert page.locator("#browse output").inner_text() == "1–15 of 90"


def test_tables_sort_by_number_both_ways_from_the_top_and_every_row_can_be_reached(visit):
    run = awkward_run()
    page = visit(run)
    for ascending in (True, False):
        for table in ("clusters", "glitches"):
            page.locator(f"#{table}").get_by_role("button", name="SNR").click()
        names = run.clusters.sort_values("snr", ascending=ascending)["name"].tolist()
        assert page.locator("#clusters .name").all_text_contents() == names
        listed = run.assignments.set_index("gps_time")["snr"][[float(time) for time in every_page(page, 2)]]
        assert listed.index.is_unique
        assert listed.tolist() == pytest.approx(sorted(run.assignments["snr"], reverse=not ascending), rel=1e-3)
    page.locator("#glitches tbody tr").nth(3).click()
    row = run.assignments["gps_time"].tolist().index(listed.index[78])
    assert shows_scan_of(page.locator("#viewer image"), run, row)


def test_a_glitch_is_found_by_gps_or_utc_across_a_leap_second(visit):
    times = to_gps("2016-12-31 23:30:00") + 40.0 * np.arange(90)
    page = visit(with_times(awkward_run(), times))
    page.locator("#family").select_option(label="_x (15)")
    for text, row, answer in [
        (f"{times[70]:.0f}", 70, "Found."),
        ("2016-12-31T23:30:40Z", 1, "Found."),
        (" 2017-01-01 00:03:19.000 UTC", 50, "Found."),
        ("0:04", 51, "The nearest glitch is 1 s earlier."),
        ("yesterday", 51, "Type GPS seconds, or a UTC time such as 2016-12-31 23:30:00."),
    ]:
        assert find(page, text) == answer
        assert said(page, "#viewer")[1] == f"GPS {times[row]:.3f}"
        assert f"{times[row]:.3f}" in page.locator("#glitches [aria-current=true]").inner_text()
    assert said(page, "#viewer")[2] == "2017-01-01 00:03:59.000 UTC"


def test_a_gallery_shows_members_data_and_opens_them(visit):
    run = awkward_run()
    page, rows = visit(run), run.members("_x")
    thumbnail, row = page.locator("#family-_x .gallery button").first, rows[run.typicality[rows].argmax()]
    assert thumbnail.locator("b").inner_text() == "Typical"
    assert (levels_in(thumbnail.locator("image")) == scan_levels(run.glitches.scans)[row]).all()
    shown = [int(each.get_attribute("data-row")) for each in page.locator("#family-_x .gallery button").all()]
    assert len(set(shown)) == 12
    assert {rows[run.glitches["snr"][rows].argmax()], rows[run.typicality[rows].argmin()]} < set(shown) < set(rows)
    thumbnail.press("Enter")
    assert said(page, "#tip")[:2] == ["_x", f"GPS {run.glitches['gps_time'][row]:.3f}"]
    page.keyboard.press("Escape")
    assert thumbnail.evaluate("button => button === document.activeElement")


def test_names_typed_by_keyboard_are_downloaded_as_examples(visit):
    run = awkward_run()
    page, typed = visit(run), ["blip", "", '=1+1, "x"', "散射", "", "", "on the next page"]
    page.locator("#asked input").first.focus()
    rows = []
    for name in typed:
        rows.append(int(page.locator(":focus").get_attribute("data-glitch")))
        page.keyboard.insert_text(name)
        page.keyboard.press("Enter")
    page.locator("#glitches tbody tr").first.focus()
    for key in ("End", "ArrowUp", *["Tab"] * 5):
        page.keyboard.press(key)
    page.keyboard.insert_text("from the table")
    page.locator("#glitchgram .chart").focus()
    for key in ("ArrowRight", "ArrowRight", "Enter", "Tab"):
        page.keyboard.press(key)
    page.keyboard.insert_text("from the map")
    with page.expect_download() as download:
        page.locator("#download").press("Enter")
    table, times = pd.read_csv(download.value.path()), run.assignments["gps_time"]
    named = {row: name.replace("=", "'=") for row, name in zip(rows, typed, strict=True) if name}
    named |= {88: "from the table", 1: "from the map"}
    assert table.columns.tolist() == ["gps_time", "label"]
    assert table.to_numpy().tolist() == [[times[row], name] for row, name in sorted(named.items())]


def test_with_scripts_blocked_the_maps_show_their_glitches(visit):
    run = awkward_run()
    page, chart = visit(run, java_script_enabled=False), glitchgram(run)
    places = {row: place_of(page, "glitchgram", chart, row) for row in np.argsort(run.glitches["snr"])[-6:]}
    screen = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    for row, (x, y) in places.items():
        faded = [0.8 * part + 51 for part in bytes.fromhex(colours(run)[run.cluster[row]][1:])]
        assert screen.getpixel((int(x), int(y))) == pytest.approx(faded, abs=3)
    assert page.get_by_text("Scripts are blocked").is_visible()
    assert page.locator("input:visible").count() == 0
    assert page.locator(".gallery image:visible").count() == 72


def many_families():
    """Thirty, of which only the smallest has a name, in trains of two."""
    run = repeated(untimed_run(), 240)
    run = changed(run, probability=np.ones(240), component=np.zeros(240, int), triggers=pd.DataFrame())
    run = with_clusters(run, [f"F{1 + row // 8}" for row in range(238)] + ["a rather long name, " * 3 + "_"] * 2)
    return changed(run, assignments=run.assignments.assign(episode=np.arange(240) // 2))


def test_over_twenty_families_on_a_phone_and_on_paper(visit):
    page = visit(many_families(), width=390)
    assert page.locator(".card").count() == 21
    assert page.locator(".card .name").last.inner_text().startswith("a rather long name")
    assert "in 4 episodes" in page.locator("#family-F1").inner_text()
    page.locator("#family").select_option(label="F29 (8)")
    assert column(page, "glitches", 1) == ["F29"] * 8
    page.locator("#tables .scroll").evaluate("box => box.scrollTop = 200")
    page.locator("#clusters").get_by_role("button", name="Name").press("Enter")
    assert page.locator("#tables .scroll").evaluate("box => box.scrollTop") == 0

    boxes = "texts => texts.map(text => text.getBoundingClientRect()).filter(box => box.width)"
    for figure in ("#glitchgram", "#rates", "#features", "#family-F1 figure:last-child"):
        assert min(box["height"] for box in page.locator(f"{figure} .x text").evaluate_all(boxes)) >= 10
        ticks = page.locator(f"{figure} .x text:last-child").evaluate_all(boxes)
        assert all(one["right"] < other["left"] for one, other in zip(ticks, ticks[1:], strict=False))
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    page.set_viewport_size({"width": 700, "height": 720})  # the text of A4
    page.emulate_media(media="print")
    cut = "boxes => boxes.filter(x => x.scrollWidth > x.clientWidth || x.scrollHeight > x.clientHeight).length"
    assert page.locator(".scroll:visible").evaluate_all(cut) == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 700


def test_a_period_is_news(visit):
    run = with_clusters(untimed_run(), ["clock"] * 90)
    page = visit(with_times(run, START + 20.0 + 40 * np.arange(90), [START, START + 3600]))
    findings = page.locator("#findings").inner_text()
    assert float(findings.split("Periodic: clock every ")[1].split()[0]) == pytest.approx(40, rel=0.005)


def test_a_day_of_a_chain_says_what_changed_and_keeps_its_colours(visit):
    steady = {"F1": 96, "F2": 48, "F3": 72, "whistle": 4}
    jittered = np.cumsum(np.random.default_rng(0).normal(600, 60, 130))
    first, *_, today = days(steady, steady, steady, {"F4": jittered, "F2": 144, "F1": 96, "F3": 72})
    page = visit(label(today, {"F2": "scattering"}))
    findings = page.locator("#findings").inner_text()
    assert "scattering ×3: 6 an hour, against 2 in the 3 runs before." in findings
    assert f"Not seen: whistle (last on {utc_text(today.live[0, 0] - 10800)[:10]})." in findings
    period, _, _, scatter = findings.split("F4 every ")[1].split()[:4]
    assert (float(period.replace(",", "")), float(scatter)) == pytest.approx((600, 60), abs=30)
    born = first.glitches["gps_time"][first.members("F2")[0]]
    assert f"(GPS {int(born)}); 288 glitches" in page.locator("#family-scattering").inner_text()
    for now, then in [("scattering", "F2"), ("F1", "F1"), ("F3", "F3")]:
        assert colours(first)[then] in page.locator(f".card[href='#family-{now}']").get_attribute("style")


def test_snippets_without_times_show_none_and_a_run_without_scans_says_that_it_shows_fits(visit):
    run = with_clusters(untimed_run(), ["one"] * 89 + ["unknown"])
    page, row = visit(without_scans(run)), run.glitches["snr"].argmax()
    assert page.locator("h1").inner_text().strip() == "90 glitches, 89 of them in 1 family"
    assert "89 · 98.9%" in page.locator(".card").inner_text()
    assert page.locator("#family-unknown .gallery button").count() == 1
    assert find(page, str(row + 1)) == "Found."
    assert said(page, "#viewer")[1] == f"Glitch {row + 1}"
    assert "The stored fit, not the data" in page.locator("#viewer").inner_text()
    assert "stored fits" in page.locator("#family-one h3").inner_text()
    assert np.abs(levels_in(page.locator("#viewer image")) - scan_levels(run.glitches.scans)[row]).mean() < 1.5
    assert "UTC" not in page.locator("body").inner_text()


def test_a_hundred_thousand_glitches_fit_in_ten_megabytes(visit, tmp_path):
    run = repeated(with_clusters(untimed_run(), ["a", "b"] * 45), 100_000)
    page, times = visit(run), run.assignments["gps_time"]
    assert 9e6 < (tmp_path / "report.html").stat().st_size < 1e7
    for _ in range(2):
        page.locator("#glitches").get_by_role("button", name="SNR").click()
    assert page.locator("#browse output").inner_text() == "1–15 of 100,000"
    assert page.locator("#viewer image").count() == 1
    assert find(page, f"{times[50_000]:.3f}") == "Found."
    page.mouse.move(*place_of(page, "glitchgram", glitchgram(run), 50_000))
    assert float(said(page, "#tip")[1].removeprefix("GPS ")) == pytest.approx(times[50_000], abs=5000)


def test_past_the_limit_large_families_are_thinned_and_the_page_says_so(visit, tmp_path, monkeypatch):
    monkeypatch.setattr("glitchclust.report.page.MOST_BYTES", 1_800_000)
    run = repeated(with_clusters(untimed_run(), ["a"] * 89 + ["b"]), 30_000)
    page = visit(run)
    assert (tmp_path / "report.html").stat().st_size < 1_800_000
    assert "thinned" in page.locator("#thinned").inner_text()
    page.get_by_label("Last page of glitches", exact=True).click()
    page.locator("#glitches tbody tr").last.click()
    assert "glitchclust show RUN_DIR --time 124" in page.locator("#viewer").inner_text()
    page.locator("#legend").get_by_text("b", exact=True).click()
    assert page.locator("#browse output").inner_text() == f"1–15 of {len(run.members('b'))}"
