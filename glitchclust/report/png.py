"""A picture as a PNG file. Pillow would try each of PNG's filters on every row, which takes most of its time."""

import struct
from io import BytesIO

import numpy as np
import PIL.Image
from PIL.PngImagePlugin import putchunk
from zlib_ng import zlib_ng

_SIGNATURE, _RGB = b"\x89PNG\r\n\x1a\n", 2


def png(image: PIL.Image.Image) -> bytes:
    """Of an RGB image."""
    rows = np.zeros((image.height, 1 + 3 * image.width), np.uint8)  # each begins with the number of its filter: none
    rows[:, 1:] = np.asarray(image).reshape(image.height, -1)
    (stream := BytesIO()).write(_SIGNATURE)
    putchunk(stream, b"IHDR", struct.pack(">2I5B", *image.size, 8, _RGB, 0, 0, 0))
    putchunk(stream, b"IDAT", zlib_ng.compress(rows.data, 2))
    putchunk(stream, b"IEND")
    return stream.getvalue()
