from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from edited_runs import changed
from exported_runs import GLITCHES
from gwpy.table import EventTable
from hypothesis import example, given
from hypothesis import strategies as st
from injected_strain import command, refusal
from sklearn import metrics
from strain_files import T0

from glitchclust import GlitchclustError
from glitchclust.evaluation import evaluate, scores
from glitchclust.observe.matching import match_glitches
from glitchclust.scoring import confusion_table, label_scores
from glitchclust.waveform.measure import MEASURES

TIMES = [time for time, _, _ in GLITCHES]
NAMES = ["Tomte" if frequency < 150 else "Blip" for _, _, frequency in GLITCHES]


def write_labels(folder, times=TIMES, **columns):
    pd.DataFrame({"GPStime": T0 + np.array(times), **columns}).to_csv(folder / "labels.csv", index=False)
    return folder / "labels.csv"


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=40))
@example([(0, 0), (1, 1), (2, 2)])
@example([(0, 0), (0, 1), (0, 2)])
def test_scores_agree_with_scikit_learn_and_enumeration(pairs):
    truth, found = np.transpose(pairs)
    expected = {
        "misplaced": min(np.mean(np.array(names)[found] != truth) for names in permutations(range(4))),
        "ari": metrics.adjusted_rand_score(truth, found),
        "ami": metrics.adjusted_mutual_info_score(truth, found),
    }
    assert scores(truth.astype(str), found) == pytest.approx(expected, abs=1e-9)


def test_label_scores_agree_with_scikit_learn():
    truth, found = np.array(list("aaaaaabbbbc")), np.array(list("xxxxyzyyyxx"))
    table = label_scores(confusion_table(truth, found))
    assert table.cluster.tolist() == ["x", "y", ""]
    renamed = [{"x": "a", "y": "b"}.get(name, name) for name in found]
    expected = metrics.precision_recall_fscore_support(truth, renamed, labels=list("abc"), zero_division=0)
    np.testing.assert_allclose(table[["precision", "recall", "f1", "size"]].T, expected)


def test_calibration_error():
    truth, found = list("aaaabbbbbb"), list("xxxyyyyyyx")
    # At 1.0 three of four are right, and at 0.5 five of six.
    error = scores(truth, found, [1.0] * 4 + [0.5] * 6)["calibration_error"]
    assert error == pytest.approx(0.4 * (1 - 3 / 4) + 0.6 * (5 / 6 - 0.5))


@pytest.mark.parametrize("arguments", [([], []), ([1], [1, 2]), ([1], [1], [np.nan]), ([1], [1], [1, 1])])
def test_senseless_labellings_are_refused(arguments):
    with pytest.raises(GlitchclustError):
        scores(*arguments)


def placed(run, peaks, triggers, reach=0.0):
    values = run.glitches.values[: len(peaks)].copy()
    times = {"gps_time": peaks, "window_time": triggers, "train_start": peaks, "train_end": np.add(peaks, reach)}
    for name, column in times.items():
        values[:, MEASURES.index(name)] = column
    return replace(run.glitches.take(np.arange(len(peaks))), values=values)


@pytest.mark.parametrize(("trains", "expected"), [(False, [[1, 2], [3, 1]]), (True, [[1, 2, 3], [3, 1, 0]])])
def test_times_match_one_to_one_by_peak_trigger_or_train(run, trains, expected):
    glitches = placed(run, [10, 10.2, 20, 30], [10, 10.2, 20.9, 30], [0, 0, 0, 5])
    found = match_glitches(np.array([34, 21, 21.1, 10.15, 36]), glitches, trains=trains)
    assert np.array(found).tolist() == expected


def test_labels_may_be_in_memory(run):
    pairs = list(zip(T0 + np.array(TIMES), NAMES, strict=True))
    table = pd.DataFrame(pairs, columns=["gps_time", "label"])
    for labels in pairs, dict(pairs), table, EventTable.from_pandas(table):
        result = evaluate(run, labels)
        assert (result.counts["matched"], result.scores["misplaced"]) == (7, 0)


def test_omicrons_confidence_of_zero_hides_no_disagreement(run, tmp_path):
    assert len(evaluate(run, write_labels(tmp_path, label=["Blip", *NAMES[1:]], confidence=0)).disagreements) == 1


def test_every_row_is_counted(run, tmp_path):
    names, detectors = ["", *NAMES[1:], "Blip", "Blip"], ["L1"] * 8 + ["H1"]
    result = evaluate(run, write_labels(tmp_path, [*TIMES, 5, TIMES[1]], ml_label=names, ifo=detectors))
    assert result.counts == {"matched": 6, "glitches_unmatched": 1, "rows_unmatched": 1, "rows_left_out": 2}
    expected = {"misplaced": 0, "ari": 1, "ami": 1, "calibration_error": 0.05}
    assert {name: result.scores[name] for name in expected} == pytest.approx(expected)
    assert result.confusion.loc["Blip", "high"] == 3


def test_a_run_of_no_known_detector_takes_rows_of_any(run, tmp_path):
    labels = write_labels(tmp_path, label=NAMES, ifo=["H1"] * 3 + ["L1"] * 4)
    assert evaluate(changed(run, detector=""), labels).counts["matched"] == 7


@pytest.mark.parametrize(("theirs", "bar", "listed"), [(0.99, 0.9, 1), (0.6, 0.9, 0), (0.99, 0.97, 0)])
def test_a_disagreement_needs_both_sides_to_be_sure(run, tmp_path, theirs, bar, listed):
    labels = write_labels(tmp_path, label=["Blip", *NAMES[1:]], ml_confidence=theirs)
    odd = evaluate(run, labels, confidence=bar).disagreements
    assert odd[["cluster", "label", "usual_label"]].to_numpy().tolist() == [["low", "Blip", "Tomte"]] * listed


def test_the_command_takes_another_runs_assignments(run_dir):
    words = "evaluate", run_dir, run_dir / "assignments.csv"
    assert "Matched 7 glitches with the column 'cluster'" in command(*words).stdout
    assert pd.read_csv(run_dir / "evaluation/scores.csv").misplaced.tolist() == [0]
    assert (run_dir / "evaluation/confusion.png").read_bytes().startswith(b"\x89PNG")
    assert "exists already" in refusal(*words)


def test_labels_stay_text(run, tmp_path):
    evaluate(run, write_labels(tmp_path, kind=[f"={name}$^$" for name in NAMES]), tmp_path / "out", column="Kind")
    assert pd.read_csv(tmp_path / "out/labels.csv").label.tolist() == ["'=Tomte$^$", "'=Blip$^$"]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"kind": NAMES}, "no label column; choose with --column among GPStime, kind"),
        ({"label": NAMES, "ifo": "H1"}, "no rows of L1"),
        ({"label": ""}, "none of its 0 labels"),
        ({"times": [500], "label": "Blip"}, "none of its 1 labels (GPS 1250000500.0 to"),
    ],
)
def test_unusable_labels_are_refused(run_dir, tmp_path, columns, message):
    assert message in refusal("evaluate", run_dir, write_labels(tmp_path, **columns), "--out", tmp_path / "out")


def test_a_repeated_row_is_left_out(run):
    pairs = list(zip(T0 + np.array(TIMES), NAMES, strict=True))
    counts = evaluate(run, pairs + pairs[:2]).counts
    assert (counts["matched"], counts["rows_unmatched"], counts["rows_left_out"]) == (len(pairs), 0, 2)


def test_what_glitches_look_like_is_scored_by_name_however_it_is_spelt(run, tmp_path):
    labels = ["Koi_Fish", "koi fish", "Blip", "Blip", "None_of_the_Above", "None_of_the_Above", "my own"]
    looks_like = ["Koi_Fish", "Koi_Fish", "Blip", "", "", "Tomte", "Tomte"]
    run = replace(run, assignments=run.assignments.assign(looks_like=looks_like))
    result = evaluate(run, write_labels(tmp_path, label=labels), tmp_path / "out")
    assert pd.read_csv(tmp_path / "out/scores.csv")["names_wrong"][0] == pytest.approx(2 / 6, abs=1e-5)
    named = {"Koi_Fish": 1, "koi fish": 1, "Blip": 0.5, "None_of_the_Above": 0.5, "my own": np.nan}
    assert result.labels.set_index("label")["named"].to_dict() == pytest.approx(named, nan_ok=True)
