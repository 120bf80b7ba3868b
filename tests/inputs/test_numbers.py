import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from glitchclust.base.errors import GlitchclustError
from glitchclust.inputs.tables.numbers import number_column


def read(*cells, time="1250000000"):
    table = pd.DataFrame({"time": time, "wind": cells}, pd.RangeIndex(2, len(cells) + 2, name="line"), dtype=object)
    return number_column(table, "wind")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "1,234", "987"], [1234.5, 1234, 987]),
        (["1.234,5", "1.234", "1,234"], [1234.5, 1234, 1.234]),
        (["1 234,5", "1\u202f234", "1'234.5", "12,34,567.5"], [1234.5, 1234, 1234.5, 1234567.5]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1.234", "n/a"], [1.234, np.nan]),
        (["−3", "(3.5)", "45 %", "'-2", "1,5E-3", ".5", "TRUE"], [-3, -3.5, 0.45, -2, 0.0015, 0.5, 1]),
        (["", "NaN", "#N/A", "-", "null", None, 2.5], [np.nan] * 6 + [2.5]),
    ],
)
def test_spellings(cells, expected):
    assert_array_equal(read(*cells), expected)


def test_the_other_columns_settle_what_a_column_leaves_open():
    assert read("1,234", time="1250000000.5") == 1234
    assert read("1,234", time="1250000000,5") == 1.234
    assert read("1.234", time="1250000000,5") == 1234


@pytest.mark.parametrize(
    ("cell", "cause"), [("1,234", "may be 1.234 or 1234"), ("12 m/s", "not a number"), ("1,2,3", "not a number")]
)
def test_a_cell_that_cannot_be_read_is_named(cell, cause):
    with pytest.raises(GlitchclustError, match=f"line 3: '{cell}' in the column 'wind' .*{cause}"):
        read("5", cell, cell)


@given(st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=5), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_locale_round_trips(cents, marks):
    cells = [f"{value / 100:,.2f}".translate(str.maketrans(",.", marks)) for value in cents]
    assert read(*cells).tolist() == [value / 100 for value in cents]
