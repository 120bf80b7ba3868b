from dataclasses import replace
from typing import get_args

import matplotlib
import numpy as np
import pandas as pd
import pytest
from edited_runs import changed
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from report_runs import AWKWARD_NAMES, START, awkward_run, repeated, untimed_run, with_clusters, with_news, with_times

from glitchclust import GlitchclustError, report
from glitchclust.base.gpstime import to_gps
from glitchclust.report.axis import Axis
from glitchclust.report.family_charts import family_charts
from glitchclust.report.overview import PALETTE, colours, featured, groups
from glitchclust.report.plots import FamilyView
from glitchclust.report.spectra import amplitude_spectra, q_scan
from glitchclust.report.timeline import rate_chart
from glitchclust.waveform.prototypes import Prototype

TIME = np.arange(-4096, 4096) / 4096


def sine_gaussian(frequency, q, centre=0.0):
    phase = 2 * np.pi * frequency * (TIME - centre)
    waveform = np.exp(-((phase / q) ** 2)) * np.cos(phase)
    return (waveform / np.linalg.norm(waveform)).astype(np.float32)


def pixels(ax):
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())


@pytest.mark.parametrize(("frequency", "q"), [(30, 8), (200, 32), (900, 16)])
def test_q_scan_and_spectrum_of_a_sine_gaussian(frequency, q):
    waveform = sine_gaussian(frequency, q)
    found, energy = q_scan(waveform, (10, 2048), np.arange(4000, 4200))
    row, column = np.unravel_index(energy.argmax(), energy.shape)
    assert (found, column // 2) == (q, 48)
    assert 10 * 204.8 ** ((row + 0.5) / len(energy)) == pytest.approx(frequency, rel=0.03)
    frequencies, (spectrum,) = amplitude_spectra(waveform[None], (10, 2048))
    assert frequencies[spectrum.argmax()] == pytest.approx(frequency, rel=0.03)
    assert np.trapezoid(spectrum**2, frequencies) == pytest.approx(1, rel=0.02)


def test_the_drawn_q_scan_is_brightest_at_the_glitch():
    waveform = sine_gaussian(300, 16, centre=0.01)
    ax = report.plot_family(
        replace(awkward_run(), prototypes=awkward_run().prototypes | {"_x": Prototype(waveform, waveform)}),
        "_x",
        "qscan",
    )
    image = pixels(ax)[::-1].astype(int)
    yellow = np.argwhere(image[..., 1] - image[..., 2] > 170).mean(axis=0)
    assert ax.transData.inverted().transform(yellow[::-1]) == pytest.approx([10, 300], rel=0.05)


def test_a_long_fast_waveform_keeps_its_envelope():
    waveform = sine_gaussian(1024, 1500)
    run = replace(awkward_run(), prototypes=awkward_run().prototypes | {"_x": Prototype(waveform, waveform)})
    (line,) = family_charts(run, "_x").prototype.marks
    envelope = waveform.max() * np.exp(-((2 * np.pi * 1024 * line.x / 1500) ** 2))
    assert np.abs(line.y[0]) == pytest.approx(envelope, abs=0.03 * envelope.max())


def test_the_oddest_member_and_the_signs_are_the_run_s():
    run = awkward_run()
    members = run.assignments[run.cluster == "_x"]
    charts = family_charts(run, "_x")
    ranked = members["gps_time"].to_numpy()[np.argsort(run.typicality[members.index])]
    assert charts.oddest.marks[2].text.startswith(f"{ranked[0]:.3f}")
    assert charts.typical.marks[2].text.startswith(f"{ranked[-1]:.3f}")
    assert charts.signs.marks[3].text.startswith(f"Negative: {(members['sign'] < 0).sum()},")


def test_rates_are_per_live_hour_and_gaps_are_shaded():
    starts = START + np.r_[0:1800:120, 3600:5400:120]
    times = (starts[:, None] + [5, 25, 45]).ravel().astype(float)
    run = with_times(awkward_run(), times, np.column_stack([starts, starts + 60]))
    gaps, *_, total = rate_chart(run, groups(run)).marks
    assert total.high[::2] == pytest.approx([180] * 15 + [0] * 15 + [180] * 15)
    assert (gaps.high[::2] > 0).tolist() == [False] * 15 + [True] * 15 + [False] * 15


def test_a_steady_rate_of_snippets_is_steady_in_the_end_bins_too():
    run = with_times(repeated(untimed_run(), 1500), START + 2750 + 100.0 * np.arange(1500))
    total = rate_chart(run, groups(run)).marks[-1]
    assert total.high == pytest.approx(36)


def test_time_ticks_are_round_in_utc_across_a_leap_second():
    axis = Axis("", to_gps("2016-12-31 21:30"), to_gps("2017-01-01 02:30"), "time")
    assert [axis.text(tick) for tick in axis.ticks(3)] == [
        "22:00\n1167256817",
        "00:00\n1167264018",
        "02:00\n1167271218",
    ]


@given(st.floats(1e-2, 1e4), st.floats(1.01, 1e4), st.sampled_from(["linear", "log"]))
def test_ticks_lie_on_the_axis_and_read_as_their_values(low, ratio, scale):
    axis = Axis("", low, low * ratio, scale)
    ticks = axis.ticks(6)
    assert 1 <= len(ticks) <= 7
    assert np.all((axis.fraction(ticks) >= 0) & (axis.fraction(ticks) <= 1))
    assert [float(axis.text(tick).replace(",", "")) for tick in ticks] == pytest.approx(ticks)


def test_the_glitchgram_holds_each_family_under_its_name_and_colour():
    run = awkward_run()
    ax = Figure().add_subplot()
    assert report.plot_glitchgram(run, ax=ax) is ax
    pixels(ax)
    names = [text.get_text() for text in ax.get_legend().get_texts()]
    assert sorted(names[:6]) == sorted(AWKWARD_NAMES)
    assert names[6:] == ["SNR < 10", "10–30", "30–100", "100 or more"]
    dots = sorted((time, line.get_color(), line.get_markersize()) for line in ax.lines for time in line.get_xdata())
    table = run.assignments.join(pd.DataFrame(dots, columns=["time", "colour", "size"]))
    assert table["time"].equals(table["gps_time"])
    for name, own in table.groupby("cluster")["colour"]:
        assert set(own) == {report.plot_family(run, name).lines[0].get_color()}
    assert table["colour"].nunique() == 6
    assert table.sort_values("snr")["size"].is_monotonic_increasing
    assert table["size"].nunique() >= 3


@pytest.mark.parametrize("name", ["$x^$", "absent"])
def test_every_plot_draws_and_leaves_the_settings_alone(name):
    run = awkward_run()
    before = dict(dict.items(matplotlib.rcParams))
    axes = [report.plot_family(run, name, view) for view in get_args(FamilyView)]
    assert all(ax.get_title("left").startswith(f"{name}: ") for ax in axes)
    axes += [plot(run) for plot in (report.plot_features, report.plot_rates, report.plot_trace)]
    for ax in [*axes, report.plot_forecast(run.forecast(100))]:
        assert pixels(ax).min() < 100
        assert ax.get_xlabel() and ax.get_ylabel()
    assert dict(dict.items(matplotlib.rcParams)) == before


@pytest.mark.parametrize(
    ("plot", "cause"),
    [
        (report.plot_glitchgram, "no glitches with times"),
        (lambda run: report.plot_family(run, "noise"), "not a family"),
        (lambda run: report.plot_family(run, "F1", "qgram"), "choose from members"),
        (lambda run: report.plot_trace(run, "x"), "it has log_posterior"),
    ],
)
def test_what_cannot_be_drawn_is_refused(plot, cause):
    with pytest.raises(GlitchclustError, match=cause):
        plot(untimed_run())


def test_a_small_new_family_goes_before_larger_known_ones_and_one_offs_share_a_grey():
    run = repeated(untimed_run(), 200)
    known = [f"F{number}" for number in range(25)]
    names = known * 7 + ["newcomer"] * 6 + [f"F{number}" for number in range(100, 119)]
    catalog = replace(run.inherited, prototypes=dict.fromkeys(known, run.prototypes["F1"]))
    run = changed(
        run, inherited=catalog, probability=np.ones(200), component=np.zeros(200, int), triggers=pd.DataFrame()
    )
    run = with_news(with_clusters(run, names))
    assert list(featured(run)) == [*known[:19], "newcomer"]
    assert len(set(featured(run).values())) == 20
    assert len({colours(run)[name] for name in names[-19:]} - set(PALETTE)) == 1
    assert sorted(np.concatenate([group.rows for group in groups(run)])) == list(range(200))


def test_confusion_cells_sit_under_their_names():
    table = pd.DataFrame([[1, 20, 0], [30, 0, 4]], index=["$x^$", "b"], columns=["c", "_d", "e"])
    ax = report.plot_confusion(table)
    pixels(ax)
    rows, columns = ([label.get_text() for label in labels] for labels in (ax.get_yticklabels(), ax.get_xticklabels()))
    cells = {(rows[int(y)], columns[int(x)]): text.get_text() for text in ax.texts for x, y in [text.get_position()]}
    assert cells == {("$x^$", "c"): "1", ("$x^$", "_d"): "20", ("b", "c"): "30", ("b", "e"): "4"}
