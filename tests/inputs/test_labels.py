import numpy as np
import pandas as pd
import pytest
from gwpy.table import EventTable

from glitchclust.base.errors import GlitchclustError
from glitchclust.inputs.tables.labels import read_example_labels, read_labels

A, B = 1126259462.25, 1126259462.26
COLUMNS = {"peak_time": [B, A], "label": ["b", "a"]}


@pytest.mark.parametrize(
    "source",
    [
        {B: "b", A: "a"},
        [(B, "b"), (A, "a")],
        np.array([(B, "b"), (A, "a")]),
        np.array([(B, "b"), (A, "a")], object),
        np.array([(B, "b"), (A, "a")], [("time", "f8"), ("label", "S1")]),
        pd.Series({B: "b", A: "a"}),
        COLUMNS,
        pd.DataFrame(COLUMNS, [7, 7]),
        pd.DataFrame(COLUMNS).set_index("peak_time"),
        EventTable(COLUMNS),
        pd.DataFrame(COLUMNS).assign(tstart=A - 1, tend=A + 1, snr=9, confidence=0.0),
    ],
)
def test_tables_in_memory(source):
    labels = read_labels(source)
    assert labels[["gps_time", "label"]].to_numpy().tolist() == [[A, "a"], [B, "b"]]
    assert labels.confidence.isna().all()


def test_each_file_has_its_own_columns(tmp_path):
    (tmp_path / "spy.csv").write_text(f"event_time,ifo,ml_label,ml_confidence\n{A},L1,Blip,0.75\n{A},H1,Tomte,1")
    (tmp_path / "mine.csv").write_text(f"time,label,ml_label,ml_confidence\n{B},mine,Blip,0.5\n{B + 1},,Blip,1")
    (tmp_path / "sheet.csv").write_text(f"time;class;confidence\n{B + 2};c;12,5%")
    labels = read_labels(tmp_path, detector="L1")
    assert labels.fillna(-1).to_numpy().tolist() == [[A, "Blip", 0.75], [B, "mine", -1], [B + 2, "c", 0.125]]
    assert labels.attrs["left_out"] == 2
    assert read_labels(tmp_path / "mine.csv", "ML label").confidence.tolist() == [0.5, 1]


def test_numbers_as_labels_and_gaps():
    assert read_labels(pd.DataFrame({"time": [A, B], "label": [3, None]})).label.tolist() == ["3"]


@pytest.mark.parametrize(("source", "cause"), [([A, B], "no label column"), ({}, "no rows")])
def test_faults_are_named(source, cause):
    with pytest.raises(GlitchclustError, match=cause):
        read_labels(source)


def test_the_apostrophe_that_guards_a_spreadsheet_is_not_part_of_the_label():
    assert read_labels({A: "'-blip", B: "'tis"}).label.tolist() == ["-blip", "'tis"]


def test_a_machine_s_label_never_becomes_a_typed_one(tmp_path, caplog):
    path = tmp_path / "a.csv"
    path.write_text(f"time,ml_label,ml_confidence\n{A},Blip,n/a\n{B},Tomte,0.5\n{B + 1},mine,")
    assert read_example_labels(path, "").label.tolist() == ["Tomte", "mine"]
    assert "a.csv" in caplog.text and "line 2" in caplog.text
    assert read_labels(path).confidence.fillna(-9).tolist() == [-9, 0.5, -9]
    for cell, cause in ("high", "'high' in the column 'confidence' is not a number"), ("97", "the confidence 97"):
        path.write_text(f"time,label,confidence\n{A},Blip,{cell}")
        with pytest.raises(GlitchclustError, match=f"line 2: {cause}"):
            read_example_labels(path, "")


def test_a_run_s_own_table_is_read_for_its_clusters_not_for_the_labels_that_its_triggers_had():
    table = pd.DataFrame(
        {"gps_time": [A], "Cluster": "F1", "Probability": 0.9, "subfamily": "F2.a", "ml_label": "Blip"}
    )
    assert read_example_labels(table, "").to_numpy().tolist() == [[A, "F1", 0.9, True, "F2.a"]]
    assert read_labels(table).label.tolist() == ["Blip"]
