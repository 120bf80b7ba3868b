import numpy as np
import pandas as pd

from glitchclust.cli.common import text_table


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
