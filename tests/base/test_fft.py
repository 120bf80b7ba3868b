import numpy as np
import pytest
import scipy.fft

from glitchclust.base import fft


@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
@pytest.mark.parametrize("kind", ["f4", "f8", ">f8", "i8", "c8", "c16"])
@pytest.mark.parametrize("shape", [(30,), (3, 17), (2, 3, 8), (0, 8)])
def test_each_transform_is_scipys_and_leaves_its_input_alone(norm, kind, shape):
    rng = np.random.default_rng(0)
    is_complex = kind.startswith("c")
    values = (9 * rng.normal(size=shape) + (9j * rng.normal(size=shape) if is_complex else 0)).astype(kind)[..., ::-1]
    given = values.copy()
    calls = [(name, {"n": n}) for name in ("fft", "ifft", "irfft", "rfft", "idct") for n in (None, 5, 40)]
    for name, options in [*calls, ("dct", {})]:
        if is_complex and name in ("rfft", "dct", "idct"):
            continue
        found = getattr(fft, name)(values, **options, norm=norm)
        expected = getattr(scipy.fft, name)(given, **options, norm=norm)
        assert found.dtype == expected.dtype
        np.testing.assert_allclose(found, expected, atol=1e-3)
        np.testing.assert_array_equal(values, given)


def test_a_view_is_transformed_in_place():
    whole = np.ones((2, 12), np.complex64)
    fft.ifft(whole[:, 4:].reshape(2, 2, 4), norm="forward", overwrite_x=True)
    assert whole.tolist() == [[1, 1, 1, 1, 4, 0, 0, 0, 4, 0, 0, 0]] * 2
