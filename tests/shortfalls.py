"""Marks the tests whose limit is right, but which the model does not meet yet."""

import pytest


def shortfall(reason):
    return pytest.mark.xfail(reason=reason, raises=AssertionError)
