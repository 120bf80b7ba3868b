import numpy as np
import pytest

from glitchclust.signal.decimation import halved


@pytest.mark.parametrize("length", [1000, 1001])
@pytest.mark.parametrize(("cycles", "gain"), [(0.001, 1), (0.06, 1), (0.125, 1), (0.375, 0), (0.44, 0), (0.499, 0)])
def test_the_lowest_quarter_passes_and_its_aliases_do_not(cycles, gain, length):
    tone = np.cos(2 * np.pi * cycles * np.arange(length) + 1)
    np.testing.assert_allclose(halved(tone)[8:-8], gain * tone[::2][8:-8], atol=1e-5)
