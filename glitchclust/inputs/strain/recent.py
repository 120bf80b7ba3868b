"""Samples that were inflated lately, so that neighbouring tasks share them."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import Any, TypeVar

Samples = TypeVar("Samples")

BUDGET = 2**27  # bytes

_lock = threading.Lock()
_entries: OrderedDict[Hashable, tuple[Future[Any], int]] = OrderedDict()


def recent(key: Hashable, size: int, make: Callable[[], Samples]) -> Samples:
    """The samples of `size` bytes that `make` gives. Threads that want the same wait for one making."""
    with _lock:
        if fresh := key not in _entries:
            _make_room(size)
            _entries[key] = Future(), size
        _entries.move_to_end(key)
        future = _entries[key][0]
    if fresh:
        try:
            future.set_result(make())
        except BaseException as error:
            with _lock:
                _entries.pop(key, None)  # a file that failed now may be readable later
            future.set_exception(error)
    return future.result()


def forget() -> None:
    with _lock:
        _entries.clear()


def _make_room(size: int) -> None:
    """However large, the latest entry stays: a read that straddles two frames needs both."""
    used = size + sum(own for _, own in _entries.values())
    for key in [key for key, (future, _) in _entries.items() if future.done()][:-1]:
        if used <= BUDGET:
            return
        used -= _entries.pop(key)[1]
