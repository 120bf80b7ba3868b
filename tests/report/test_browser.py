"""The page, used with mouse and keyboard in each browser."""

import base64
import io

import numpy as np
import pandas as pd
import pytest
from browsers import browser, webdriver  # noqa: F401 - a fixture
from PIL import Image
from report_runs import (
    AWKWARD_NAMES,
    START,
    awkward_run,
    many_families,
    repeated,
    untimed_run,
    with_classes,
    with_clusters,
    with_news,
    with_times,
    without_scans,
)

from glitchclust.base.gpstime import to_gps
from glitchclust.report.chart import colour_table
from glitchclust.report.overview import colours
from glitchclust.report.run_charts import feature_map, glitchgram
from glitchclust.report.writing import write_page
from glitchclust.runs.editing import label
from glitchclust.waveform.scans import COLUMNS, ROWS, scan_levels

Keys = webdriver.Keys
NO_SCRIPTS = """<meta http-equiv="Content-Security-Policy" content="script-src 'none'">"""


@pytest.fixture
def visit(browser, tmp_path):  # noqa: F811
    """Opens a run's page, and checks afterwards that it raised no error and asked for nothing else."""
    path = tmp_path / "report.html"

    def open_page(run, width=1280, height=720, scripts=True):
        write_page(run, tmp_path)
        if not scripts:
            path.write_bytes(path.read_bytes().replace(b"<title>", f"{NO_SCRIPTS}<title>".encode(), 1))
        return browser.open(path, width, height)

    yield open_page
    assert browser.problems() == []


def place_of(page, figure, chart, row):
    """Where in the window the figure's axes put a glitch."""
    page.scroll_to(f"#{figure}")
    across, up = page.boxes(f"#{figure} .chart > line")
    ((x, y),) = [(mark.x[at], mark.y[at]) for mark in chart.marks for at in np.flatnonzero(mark.rows == row)]
    return across["x"] + across["width"] * chart.x.fraction(x), up["bottom"] - up["height"] * chart.y.fraction(y)


def said(page, where):
    """The family and the facts of the glitch that is shown there."""
    return [page.text(f"{where} h3"), *page.text(f"{where} .facts").splitlines()]


def column(page, table, number):
    return page.texts(f"#{table} tbody td:nth-child({number})")


def every_page(page, number):
    cells = column(page, "glitches", number)
    page.focus("#browse [data-turn='1']")
    while page.has_focus("[aria-disabled=false]"):
        page.press(Keys.ENTER)
        cells += column(page, "glitches", number)
    return cells


def retype(page, selector, text):
    page.value("arguments[0].select()", page.element(selector))
    page.focus(selector)
    page.press(text)


def find(page, text):
    page.value("arguments[0].value = arguments[1]", page.element("#find input"), text)
    page.focus("#find input")
    page.press(Keys.ENTER)
    return page.text("#found")


def choose(page, text):
    page.click("#family option", text)


def levels_in(page, selector):
    """Read back from the colours of an SVG image, with the lowest frequency first."""
    address = page.each(selector, "x.getAttribute('href')")[0]
    picture = Image.open(io.BytesIO(base64.b64decode(address.partition(",")[2])))
    pixels = np.asarray(picture.convert("RGB").resize((COLUMNS, ROWS), Image.Resampling.NEAREST), int)[::-1]
    table = np.frombuffer(colour_table(16), np.uint8).reshape(-1, 3)
    return np.abs(pixels[:, :, None] - table).sum(axis=3).argmin(axis=2)


def row_pictured(page, selector, run):
    return np.abs(levels_in(page, selector) - scan_levels(run.glitches.scans)).mean(axis=(1, 2)).argmin()


def download(page):
    page.focus("#download")
    page.press(Keys.ENTER)
    return page.downloaded("examples.csv")


def test_the_first_screen_has_every_family_and_its_links_lead_to_them(visit):
    page = visit(with_news(awkward_run(), ('<b>&"x', "new", '<b>&"x is <i>new</i>.')))
    assert sorted(page.texts(".card .name")) == sorted(AWKWARD_NAMES)
    assert max(box["bottom"] for box in page.boxes(".card")) < 720
    assert all("15 · 16.7%" in text and "15 an hour" in text for text in page.texts(".card"))
    assert page.texts(".card:has(em) .name") == ['<b>&"x']
    news, strange, *others = page.text("#findings").splitlines()
    assert [news, *others] == ['<b>&"x is <i>new</i>.', "Not seen: absent.", "1 trigger was skipped."]
    assert strange.startswith("Like nothing known: ") and all(name in strange for name in AWKWARD_NAMES)
    assert "1: <i>a gap</i>" in page.text("#skipped")
    for name in ('<b>&"x', "absent"):
        page.click("#findings a", name)
        assert page.text(":target .name") == name
    assert page.driver.current_url.endswith("#family-absent")


def test_a_dot_shows_its_glitch_and_a_kept_note_is_released(visit):
    run = awkward_run()
    page = visit(run)
    chart = feature_map(run)
    _, row = max(pair for mark in chart.marks for pair in zip(mark.y, mark.rows, strict=True))
    page.point(*place_of(page, "features", chart, row))
    assert said(page, "#tip")[:2] == [run.cluster[row], f"GPS {START + 20.25 + 40 * row:.3f}"]
    page.point(*place_of(page, "glitchgram", glitchgram(run), 4), clicks=1)
    page.point(0, 0)
    facts = ["</script>", "GPS 1238166198.250", "2019-04-01 15:03:00.250 UTC", f"Probability {run.probability[4]:.3f}"]
    assert said(page, "#tip")[:4] == facts
    assert row_pictured(page, "#tip image", run) == 4
    page.press(Keys.ESCAPE)
    assert not page.boxes("#tip")
    page.point(*place_of(page, "glitchgram", glitchgram(run), 4), clicks=1)
    page.click("#legend button", "</script>")
    assert page.boxes("#tip")
    page.focus("#legend button", "_x")
    page.press(Keys.ENTER)
    assert not page.boxes("#tip")


def test_a_kept_note_keeps_the_keyboard_s_place(visit):
    run = awkward_run()
    page = visit(run)
    times = [f"GPS {time:.3f}" for time in run.glitches["gps_time"]]
    page.point(*place_of(page, "glitchgram", glitchgram(run), 40), clicks=1)
    page.press(Keys.RIGHT)
    assert said(page, "#tip")[1] == times[41]
    page.press(Keys.ENTER, Keys.TAB, Keys.ESCAPE, Keys.RIGHT)
    assert said(page, "#tip")[1] == times[42]
    page.focus("#family-_x .member")
    page.press(Keys.ENTER, Keys.TAB)
    assert page.has_focus("#tip input")
    page.press(Keys.TAB, Keys.TAB)
    assert page.value("document.activeElement.dataset.row") == page.each("#family-_x .member", "x.dataset.row")[1]
    page.press(Keys.ENTER, Keys.ESCAPE)
    assert page.has_focus("#family-_x .member:nth-child(2)")


def test_the_choice_of_a_family_applies_to_maps_rates_and_table_and_can_be_undone(visit):
    run = awkward_run()
    page = visit(run)
    colour = colours(run)["$x^$"]
    whole = page.each("#maps .pair", "x.innerHTML")
    page.click("#legend button", "$x^$")
    for figure in ("glitchgram", "features"):
        assert set(page.each(f"#{figure} .dots path", "x.getAttribute('stroke')")) == {colour}
        assert "".join(page.each(f"#{figure} .dots path", "x.getAttribute('d')")).count("h0") == 15
    # One glitch in a bin of 2 minutes is 30 an hour.
    tick = page.boxes("#rates g.y line")[page.texts("#rates g.y text").index("30")]
    assert page.boxes(f"#rates path[fill='{colour}']")[0]["y"] == pytest.approx(tick["y"], abs=1)
    assert len(page.texts("#rates .marks path")) == 2
    assert every_page(page, 1) == ["$x^$"] * 15
    page.click("#legend button", "All")
    assert page.each("#maps .pair", "x.innerHTML") == whole
    assert page.text("#browse output") == "1–15 of 90"


def test_after_back_the_family_box_says_what_the_table_lists(visit, tmp_path):
    def agree():
        (chosen,) = page.texts("#family :checked")
        if chosen == "All":
            return page.text("#browse output") == "1–15 of 90"
        return set(column(page, "glitches", 1)) == {chosen.removesuffix(" (15)")}

    page = visit(awkward_run())
    page.click("#family-_x [data-choose]")
    choose(page, "$x^$")
    page.click("nav a", "Settings")
    choose(page, "../a")
    page.driver.back()
    assert agree()
    (tmp_path / "other.html").write_text("<p>Another page</p>")
    page.open(tmp_path / "other.html")
    page.driver.back()
    assert agree()


@pytest.mark.parametrize("width", [1280, 390])
def test_a_double_click_selects_the_time_under_it_while_the_viewer_is_partly_off_screen(visit, width):
    page = visit(awkward_run(), width)
    cell = "#glitches tbody tr:nth-child(2) td:nth-child(2)"
    page.value("scrollBy(0, arguments[0])", page.boxes(cell)[0]["top"] - 460)
    box = page.boxes(cell)[0]
    page.point(box["right"] - 60, box["top"] + box["height"] / 2, clicks=2)
    assert page.value("getSelection().toString().trim()") == f"{START + 60.25:.3f}"
    assert said(page, "#viewer")[1] == f"GPS {START + 60.25:.3f}"
    assert page.boxes(cell) == [box]
    assert page.boxes("#viewer .facts")[0]["bottom"] < 720


def test_tables_sort_by_number_both_ways_from_the_top_and_every_row_can_be_reached(visit):
    run = awkward_run()
    page = visit(run)
    for ascending in (True, False):
        for table in ("clusters", "glitches"):
            page.click(f"#{table} button", "SNR")
        assert page.texts("#clusters .name") == run.clusters.sort_values("snr", ascending=ascending)["name"].tolist()
        listed = run.assignments.set_index("gps_time")["snr"][[float(time) for time in every_page(page, 2)]]
        assert listed.index.is_unique
        assert listed.tolist() == pytest.approx(sorted(run.assignments["snr"], reverse=not ascending), rel=1e-3)
    page.click("#glitches tbody tr:nth-child(4) td")
    assert row_pictured(page, "#viewer image", run) == run.assignments["gps_time"].tolist().index(listed.index[78])


def test_a_glitch_is_found_by_any_time_that_the_page_writes_across_a_leap_second(visit):
    times = to_gps("2016-12-31 23:30:00") + 40.0 * np.arange(90)
    page = visit(with_times(awkward_run(), times))
    choose(page, "_x (15)")
    refusal = "Type GPS seconds, or a UTC time such as 2016-12-31 23:30:00."
    for text, row, answer in [
        (f"{times[70]:.0f}", 70, "Found."),
        (f"GPS {times[3]:.3f}", 3, "Found."),
        (f"2016-12-31 23:32:40 UTC (GPS {times[4]:.0f})", 4, "Found."),
        ("2016-12-31T23:30:40Z", 1, "Found."),
        ("2016-12-31 23:59:60", 45, "Found."),
        (" 2017-01-01 00:03:19.000 UTC", 50, "Found."),
        ("0:04", 51, "The nearest glitch is 1 s earlier."),
        *((text, 51, refusal) for text in ("yesterday", "2017-02-31 00:00", "2016-13-01 00:00", "25:00", "23:75")),
    ]:
        assert find(page, text) == answer, text
        assert said(page, "#viewer")[1] == f"GPS {times[row]:.3f}"
        assert f"{times[row]:.3f}" in page.text("#glitches [aria-current=true]")
    assert said(page, "#viewer")[2] == "2017-01-01 00:03:59.000 UTC"


def test_a_gallery_shows_members_data_and_opens_them(visit):
    run = awkward_run()
    page = visit(run)
    members = run.members("_x")
    row = members[run.typicality[members].argmax()]
    assert (levels_in(page, "#family-_x .member image") == scan_levels(run.glitches.scans)[row]).all()
    shown = set(page.each("#family-_x .member", "Number(x.dataset.row)"))
    assert len(shown) == 12
    assert shown < set(members)
    page.click("#family-_x .member")
    assert said(page, "#tip")[:2] == ["_x", f"GPS {run.glitches['gps_time'][row]:.3f}"]


def test_names_typed_by_keyboard_are_downloaded_as_examples(visit):
    run = awkward_run()
    page = visit(run)
    named = {}
    page.focus("#asked input")
    for name in ["blip", "", '=1+1, "x"', "散射", "", "", "on the next page"]:
        if name:
            named[int(page.value("document.activeElement.dataset.glitch"))] = name.replace("=", "'=")
        page.press(name, Keys.ENTER)
    page.focus("#glitches tbody tr")
    page.press(Keys.END, Keys.UP, *[Keys.TAB] * 5, "from the table")
    page.focus("#glitchgram .chart")
    page.press(Keys.RIGHT, Keys.RIGHT, Keys.ENTER, Keys.TAB, "from the map")
    named |= {88: "from the table", 1: "from the map"}
    table = pd.read_csv(io.BytesIO(download(page)))
    assert table.columns.tolist() == ["gps_time", "label"]
    assert table.to_numpy().tolist() == [
        [run.assignments["gps_time"][row], name] for row, name in sorted(named.items())
    ]


def test_a_suggested_name_is_chosen_by_keyboard(visit):
    page = visit(with_classes())
    page.focus("#asked input")
    page.press("scattering", Keys.ENTER)
    page.press(Keys.DOWN)
    assert page.texts("#suggestions li") == ["Blip", "Koi_Fish", "noise", "scattering", "Tomte"]
    page.press(Keys.DOWN, Keys.ENTER, "SCAT", Keys.DOWN, Keys.ENTER, "t", Keys.DOWN, Keys.UP, "ick", Keys.ENTER, "om")
    page.click("#suggestions li")
    assert not page.boxes("#suggestions")
    names = ["scattering", "Koi_Fish", "scattering", "tick", "Tomte"]
    assert page.each("#asked input", "x.value") == [*names, ""]
    assert sorted(pd.read_csv(io.BytesIO(download(page)))["label"]) == sorted(names)


def test_the_run_s_examples_are_listed_to_be_changed_or_removed(visit, tmp_path):
    run = with_times(with_clusters(untimed_run(), ["F1", "F2", "F3"] * 30), START + 40.0 * np.arange(90))
    times = run.glitches["gps_time"]
    run = label(run, examples={times[0]: "Tomte", times[3]: "Tomte", times[6]: "Tomet", times[1]: "Wrong"})
    page = visit(run)
    assert page.text("#tally").replace("\xa0", " ") == "Tomet (1), Tomte (2), Wrong (1)."
    assert page.each("#given input", "x.value") == ["Tomet", "Wrong", "Tomte", "Tomte"]
    page.click("#given .opener")
    assert said(page, "#tip")[1] == f"GPS {times[6]:.3f}"
    page.press(Keys.ESCAPE)
    retype(page, "#given input", "Tomte" + Keys.TAB)
    for line in 2, 3, 3:
        page.click(f"#given tr:nth-child({line}) .toggle")
    assert column(page, "given", 5) == ["changed", "withdrawn", "applied", "applied"]
    find(page, f"{times[2]}")
    retype(page, "#viewer input", "Blip")
    assert page.text("#taught") == "1 new, 1 changed, 1 withdrawn"
    (tmp_path / "examples.csv").write_bytes(download(page))
    edited = label(run, examples=tmp_path / "examples.csv")
    assert edited.examples["label"].tolist() == ["Tomte", "Blip", "Tomte", "Tomte"]
    assert edited.cluster[1] not in ("Wrong", "unknown")


def test_a_glitch_and_its_family_are_shown_with_the_class_that_they_look_like(visit):
    run = with_classes()
    page = visit(run)
    assert page.texts("#family option")[1:] == ["F1, like Blip (50)", "F2, like Tomte (30)", "F3 (10)"]
    for row, words, cell in (70, "Looks like Koi_Fish (87%)", "Koi_Fish"), (85, "Looks like nothing known", "–"):
        find(page, f"{run.glitches['gps_time'][row]}")
        assert said(page, "#viewer")[-1] == words
        assert page.text("#glitches [aria-current=true] td:nth-child(4)") == cell
    page.click("#clusters button", "Looks like")
    assert page.texts("#clusters .name") == ["F1", "F3", "F2"]


def test_with_scripts_blocked_the_maps_show_their_glitches(visit):
    run = awkward_run()
    page = visit(run, scripts=False)
    chart = glitchgram(run)
    places = {row: place_of(page, "glitchgram", chart, row) for row in np.argsort(run.glitches["snr"])[-6:]}
    screen = Image.open(io.BytesIO(page.driver.get_screenshot_as_png())).convert("RGB")
    for row, (x, y) in places.items():
        faded = [0.8 * part + 51 for part in bytes.fromhex(colours(run)[run.cluster[row]][1:])]
        assert screen.getpixel((int(x), int(y))) == pytest.approx(faded, abs=3)
    assert "Scripts are blocked" in page.text("#maps")
    assert not page.boxes("input")
    assert len(page.boxes(".gallery image")) == 72


def test_over_twenty_families_on_a_phone_and_on_paper(visit):
    page = visit(many_families(), width=390)
    assert len(page.boxes(".card")) == 21
    assert page.texts(".card .name")[-1].startswith("a rather long name")
    assert "in 4 episodes" in page.text("#family-F1")
    choose(page, "F29 (8)")
    assert column(page, "glitches", 1) == ["F29"] * 8
    page.each("#tables .scroll", "x.scrollTo(300, 200)")
    assert 0 < page.boxes("#family-F29 .name")[0]["left"] < 100
    page.focus("#clusters button", "Name")
    page.press(Keys.ENTER)
    assert page.each("#tables .scroll", "x.scrollTop") == [0]

    for figure in ("#glitchgram", "#rates", "#features", "#family-F1 figure:last-child"):
        assert min(box["height"] for box in page.boxes(f"{figure} .x text")) >= 10
        ticks = page.boxes(f"{figure} .x text:last-child")
        assert all(one["right"] < other["left"] for one, other in zip(ticks, ticks[1:], strict=False))
    assert page.each("html", "x.scrollWidth - x.clientWidth") == [0]

    page.resize(700, 720)  # the text of A4
    page.each("style", "x.textContent = x.textContent.replace('@media print', '@media all')")
    assert not any(page.each(".scroll, html", "x.scrollWidth > x.clientWidth"))
    assert not any(page.each(".scroll", "x.scrollHeight > x.clientHeight"))


def test_snippets_without_times_show_none_and_a_run_without_scans_says_that_it_shows_fits(visit):
    run = with_clusters(untimed_run(), ["one"] * 89 + ["unknown"])
    page = visit(without_scans(run))
    row = run.glitches["snr"].argmax()
    assert page.text("h1").strip() == "90 glitches, 89 of them in 1 family"
    assert "89 · 98.9%" in page.text(".card")
    assert len(page.boxes("#family-unknown .member")) == 1
    assert find(page, "7") == find(page, f"Glitch {row + 1}") == "Found."
    assert said(page, "#viewer")[1] == f"Glitch {row + 1}"
    assert "The stored fit, not the data" in page.text("#viewer")
    assert "stored fits" in page.text("#family-one h3")
    assert np.abs(levels_in(page, "#viewer image") - scan_levels(run.glitches.scans)[row]).mean() < 1.5
    assert "UTC" not in page.text("body")


def test_a_hundred_thousand_glitches_fit_in_ten_megabytes(visit, tmp_path):
    run = repeated(with_clusters(untimed_run(), ["a", "b"] * 45), 100_000)
    page = visit(run)
    times = run.assignments["gps_time"]
    assert 9e6 < (tmp_path / "report.html").stat().st_size < 1e7
    for _ in range(2):
        page.click("#glitches button", "SNR")
    assert page.text("#browse output") == "1–15 of 100,000"
    assert page.boxes("#viewer image")
    assert find(page, f"{times[50_000]:.3f}") == "Found."
    page.point(*place_of(page, "glitchgram", glitchgram(run), 50_000))
    assert float(said(page, "#tip")[1].removeprefix("GPS ")) == pytest.approx(times[50_000], abs=5000)


def test_past_the_limit_large_families_are_thinned_and_the_page_says_so(visit, tmp_path, monkeypatch):
    monkeypatch.setattr("glitchclust.report.page.MOST_BYTES", 1_800_000)
    run = repeated(with_clusters(untimed_run(), ["a"] * 89 + ["b"]), 30_000)
    page = visit(run)
    assert (tmp_path / "report.html").stat().st_size < 1_800_000
    assert "thinned" in page.text("#thinned")
    page.click("#browse [data-turn=Infinity]")
    page.click("#glitches tbody tr:last-child td")
    assert "glitchclust show RUN_DIR --time 124" in page.text("#viewer")
    page.click("#legend button", "b")
    assert page.text("#browse output") == f"1–15 of {len(run.members('b'))}"
