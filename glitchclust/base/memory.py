"""Memory that is used again and again: fresh pages cost as much as the arithmetic on them, and more on many cores."""

import ctypes
import threading
from functools import cache

import numpy as np

_CACHE_LINE = 64
_LARGEST_KEPT = 2**25 - 2**16  # bytes; the most that glibc's allocator adapts to

_own = threading.local()


def workspace(name: str, count: int, dtype: type) -> np.ndarray:
    """This thread's array (count,) of that name, which starts on a cache line. It is valid until asked for again."""
    rooms, size = vars(_own), count * np.dtype(dtype).itemsize
    if name not in rooms or len(rooms[name]) < size:
        room = np.empty(size + _CACHE_LINE, np.uint8)
        rooms[name] = room[-room.ctypes.data % _CACHE_LINE :]
    return rooms[name][:size].view(dtype)


@cache
def keep_freed_memory() -> None:
    """Once it has freed a block, the allocator keeps smaller ones for reuse, and no longer returns each at once."""
    np.empty(_LARGEST_KEPT, np.uint8)


def return_freed_memory() -> None:
    """glibc keeps freed blocks that lie between others. Each forked process that used them would copy them first."""
    getattr(ctypes.CDLL(None), "malloc_trim", id)(0)
