"""The one policy for compiled code."""

import fcntl
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

from glitchclust.base.files import source_digest
from glitchclust.base.user_cache import user_cache

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would drop NaN and infinity checks; these two flags are enough to vectorise.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "contract"}, "error_model": "numpy"}
_SOURCES = source_digest()[:16]  # as they are on import: a notebook may outlive an upgrade
_FIRST_CALL = threading.RLock()  # numba's table of types is not safe to read while another thread adds to it


def kernel(function: Function) -> Function:
    """A function that Python calls. It is compiled on first use, and releases the GIL."""
    compiled: dict[tuple[object, ...], Callable[..., Any]] = {}

    @cache
    def dispatcher() -> Any:
        folder = _cache_folder()
        with _caching_in(folder):
            return numba.njit(nogil=True, cache=folder is not None, **_OPTIONS)(function)

    @wraps(function)
    def call(*arguments: Any) -> Any:
        if (kinds := _kind(arguments)) not in compiled:
            with _FIRST_CALL, _locked(function):
                dispatcher().compile(tuple(map(numba.typeof, arguments)))  # type: ignore[attr-defined]
                compiled[kinds] = dispatcher()  # only now, or another thread would compile it outside the locks
        return compiled[kinds](*arguments)

    return function if numba.config.DISABLE_JIT else cast(Function, call)  # type: ignore[attr-defined]


def inner(function: Function) -> Function:
    """A function that kernels call. From Python it runs uncompiled."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def is_compiled(function: Callable[..., Any]) -> bool:
    """Whether any process has begun to compile a kernel from these sources, or none could keep it anyway."""
    folder = _cache_folder()
    return folder is None or _lock_file(folder, function).exists()


def _lock_file(folder: Path, function: Callable[..., Any]) -> Path:
    return folder / f"{function.__module__}.{function.__name__}.lock"


def _kind(value: Any) -> Any:
    """What numba compiles for, found far sooner than by `numba.typeof`."""
    if isinstance(value, np.ndarray):
        return value.dtype, value.ndim, value.flags.num
    return (type(value), *map(_kind, value)) if isinstance(value, tuple) else type(value)


@cache
def _cache_folder() -> Path | None:
    """One for each state of the sources, since numba overlooks an edit to an `inner` function in another file.

    Within it, numba keeps the code of each processor apart.
    """
    home = Path(os.environ["NUMBA_CACHE_DIR"]) if os.environ.get("NUMBA_CACHE_DIR") else user_cache()
    if home is None:
        return None
    folder = home / f"compiled-{_SOURCES}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def _caching_in(folder: Path | None) -> Iterator[None]:
    """numba reads this setting when a function is decorated. Other packages keep their own."""
    settings: Any = numba.config
    usual = settings.CACHE_DIR
    settings.CACHE_DIR = str(folder or "")
    try:
        yield
    finally:
        settings.CACHE_DIR = usual


@contextmanager
def _locked(function: Callable[..., Any]) -> Iterator[None]:
    """Processes that compiled one kernel at once could swap their files. Those that wait load the code instead."""
    folder = _cache_folder()
    if folder is None:
        yield
        return
    with _lock_file(folder, function).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
