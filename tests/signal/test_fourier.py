import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from glitchclust.signal import fourier
from glitchclust.signal.periodogram import power_of

LENGTHS = (
    64,
    128,
    192,
    256,
    512,
    768,
    1024,
    1536,
    2304,
    4608,
    8192,
    13824,
    1280,
    160,
    777,
)  # the last three do not suit lanes


def noise(shape, dtype, seed=0):
    values = np.random.default_rng(seed).standard_normal((*shape, 2)) @ [1, 1j]
    return (values if np.dtype(dtype).kind == "c" else values.real).astype(dtype)


def assert_close(found, expected, precision):
    assert (found.shape, found.dtype.kind, found.real.dtype) == (expected.shape, expected.dtype.kind, precision)
    np.testing.assert_allclose(found, expected, atol=10 * np.finfo(precision).eps * np.abs(expected).max(initial=0))


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
@pytest.mark.parametrize(("name", "dtype"), [("fft", "c8"), ("ifft", "c8"), ("rfft", "f4"), ("rfft", "f8")])
def test_each_transform_is_numpys(name, dtype, norm, length):
    rows = noise((3, length), dtype)
    given_rows, expected = rows.copy(), getattr(np.fft, name)(rows.astype(np.result_type(rows, float)), norm=norm)
    assert_close(getattr(fourier, name)(rows, norm=norm), expected, rows.real.dtype)
    np.testing.assert_array_equal(rows, given_rows)


@given(
    st.sampled_from([("ifft", "c8"), ("ifft", "f4"), ("rfft", "f4"), ("irfft", "c8")]),
    st.sampled_from(LENGTHS),
    st.sampled_from([0.2, 0.5, 1, 1.5]),
    st.integers(-1, 1),
    st.sampled_from([(), (0,), (1,), (2, 3)]),
    st.integers(1, 2),
)
def test_rows_of_any_shape_are_cut_or_filled_as_by_numpy(kind, length, share, beyond, shape, stride):
    (name, dtype), given_length = kind, int(share * length) + beyond
    rows = noise((*shape, stride * given_length), dtype)[..., ::stride]
    expected = getattr(np.fft, name)(rows.astype(np.result_type(rows, float)), length)
    assert_close(getattr(fourier, name)(rows, length), expected, np.float32)


@pytest.mark.parametrize("length", [1024, 1000])
def test_a_tapered_row_comes_back(length):
    rows, taper = noise((2, length), "f4"), np.hanning(length).astype(np.float32)
    assert_close(fourier.irfft(fourier.rfft(rows, norm="ortho", taper=taper), norm="ortho"), rows * taper, np.float32)


def test_a_row_does_not_depend_on_its_company():
    rows = noise((5, 2048), "f4")
    rows[1] = np.nan
    np.testing.assert_array_equal(fourier.rfft(rows)[3], fourier.rfft(rows[3]))


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_power_is_the_squared_size(dtype):
    values = noise((4, 37), dtype)[::2, 3:]
    assert_close(power_of(values), np.abs(values) ** 2, values.real.dtype)
