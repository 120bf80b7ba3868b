"""Memory that is used again and again: fresh pages cost as much as the arithmetic on them, and more on many cores."""

import ctypes
from functools import cache

import numpy as np

_LARGEST_KEPT = 2**25 - 2**16  # bytes; the most that glibc's allocator adapts to


@cache
def keep_freed_memory() -> None:
    """Once it has freed a block, the allocator keeps smaller ones for reuse, and no longer returns each at once."""
    np.empty(_LARGEST_KEPT, np.uint8)


def return_freed_memory() -> None:
    """glibc keeps freed blocks that lie between others. Each forked process that used them would copy them first."""
    getattr(ctypes.CDLL(None), "malloc_trim", id)(0)
