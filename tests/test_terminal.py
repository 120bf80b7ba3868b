import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from daily_runs import at_random, days, model
from edited_runs import changed

from glitchclust.cli.common import show, text_table


def test_names_stay_whole_and_columns_line_up():
    names = ["resonance", "nan", "散射光", "🐟", "e\u0301", "a\x1b[2J"]
    table = pd.DataFrame({"name": names, "snr": [np.nan, 1, 20, 300, 4, 5], "size": range(6)})
    assert text_table(table, "{:.1f}").splitlines() == [
        "name         snr  size",
        "resonance      -     0",
        "nan          1.0     1",
        "散射光      20.0     2",
        "🐟         300.0     3",
        "e\u0301            4.0     4",
        "a [2J        5.0     5",
    ]


def test_a_run_shows_its_classes_its_doubts_and_its_news(capsys):
    usual = at_random(0, F1=100, F2=48, F3=30)
    run = days(usual, usual, usual | at_random(1, F2=0, F4=20))[-1]
    classes = np.where(run.cluster == "F1", "Blip", np.where(run.cluster == "F3", "Whistle", "")).astype(object)
    classes[run.members("F1")[:30]] = "Tomte"
    names = run.clusters["name"]
    clusters = run.clusters.assign(
        looks_like=names.map({"F1": "Blip", "F3": "Whistle"}).fillna(""),
        kind=np.where(names == "F4", "repeating", "varied"),
        standing=np.where(names == "F1", "may be several", "stands clear"),
    )
    run = changed(run, clusters=clusters, assignments=run.assignments.assign(looks_like=classes))
    show(run, Path("today"))
    printed = capsys.readouterr().out
    assert run.news["kind"].tolist() == ["new", "absent"]
    for text in printed, run._repr_html_():
        for words in "Blip 70%, Tomte 30%", "repeating", "Like nothing known: F4.", "In doubt: F1 (may be several).":
            assert words in text
        assert all(sentence in text for sentence in run.news["sentence"])
    assert "chains" not in printed


def test_a_run_of_an_older_format_is_shown_without_them(capsys):
    show(model(), Path("old"))
    assert capsys.readouterr().out.splitlines()[0].split()[-3:] == ["Hz", "duration", "s"]
    assert "looks_like" not in model()._repr_html_()


def test_what_is_hidden_from_numba_stays_unloaded_and_can_still_be_imported():
    script = (
        "import sys; from glitchclust.cli.common import start_numba; start_numba();"
        "print({'awkward', 'scipy.linalg'} & set(sys.modules));"
        "import awkward, scipy.linalg; print(awkward.sum([1, 2]), scipy.linalg.norm([3, 4]))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("set()\n3 5.0\n", "")
