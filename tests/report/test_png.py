from io import BytesIO

import numpy as np
import PIL.Image
import pytest

from glitchclust.report.png import png


@pytest.mark.parametrize("shape", [(1, 1), (7, 13), (300, 410)])
def test_pillow_reads_back_every_pixel(shape):
    pixels = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    written = png(PIL.Image.fromarray(pixels))
    PIL.Image.open(BytesIO(written)).verify()
    np.testing.assert_array_equal(PIL.Image.open(BytesIO(written)), pixels)
