import csv

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from glitchclust.base.csv_out import write_csv


def written(table, path):
    write_csv(table, path)
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_each_kind_of_column(tmp_path):
    columns = {
        "snr": [1 / 3, np.nan],
        "size": pd.array([3, None]),
        "=name": ["=1+1", None],
        "trigger_time": [1e9, 2.5],
        "mine": [1 / 3, -np.inf],
        "single": np.float32([0.1, np.nan]),
        "flag": [True, False],
    }
    assert written(pd.DataFrame(columns), tmp_path / "a.csv") == [
        ["snr", "size", "'=name", "trigger_time", "mine", "single", "flag"],
        ["0.333333", "3", "'=1+1", "1000000000.000000", str(1 / 3), "0.1", "True"],
        ["", "", "", "2.500000", "-inf", "", "False"],
    ]


@given(st.lists(st.text('aé,"\n\r ', max_size=4).map("x{}".format), max_size=4))
def test_any_text_round_trips(tmp_path_factory, texts):
    rows = written(pd.DataFrame({"n": 1, "a,b": texts}), tmp_path_factory.mktemp("csv") / "a.csv")
    assert rows == [["n", "a,b"], *(["1", text] for text in texts)]
