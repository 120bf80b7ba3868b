import numpy as np
import pandas as pd
import pytest

from glitchclust.runs.class_mix import class_mix, classes_within


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        ({}, ""),
        ({"": 95, "Blip": 5}, ""),
        ({"Blip": 92, "Tomte": 8}, "Blip"),
        ({"Tomte": 31, "Blip": 62, "Whistle": 7}, "Blip 62%, Tomte 31%"),
        ({"": 70, "Blip": 30}, "nothing known 70%, Blip 30%"),
        ({"a": 40, "b": 30, "c": 19, "d": 11}, "a 40%, b 30%, c 19%"),
        ({"a": 10} | dict.fromkeys("bcdefghijk", 9), "a 10%"),
    ],
)
def test_the_mix_names_the_classes_that_hold_a_tenth(counts, words):
    assert class_mix(pd.Series([name for name, count in counts.items() for _ in range(count)], dtype=str)) == words


@pytest.mark.parametrize("looks_like", [["Whistle", ""], ["", "Whistle"], ["Whistle", "Blip", ""]])
def test_a_family_is_not_named_on_a_tie_with_no_class(looks_like):
    assert classes_within(np.array(looks_like, object)) == [""]
