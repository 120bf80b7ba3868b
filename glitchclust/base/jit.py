"""The one policy for compiled kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from glitchclust import __version__
from glitchclust.base.user_cache import stand_in_cache

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would drop NaN and infinity checks; these two flags are enough to vectorise.
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": {"reassoc", "contract"}, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code wherever a folder is writable."""
    # The cache's files take this name. Another release's may mention classes that are gone, which numba cannot load.
    function.__qualname__ += "_" + __version__.replace(".", "_")
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # a read-only install and home leave numba nowhere to cache
        if folder := stand_in_cache():
            numba.config.CACHE_DIR = str(folder / "numba")  # type: ignore[attr-defined]
        return cast(Function, numba.njit(cache=folder is not None, **_OPTIONS)(function))


@kernel
def start_compiler() -> None:
    """Call before starting threads: numba's own set-up, on the first call of any kernel, is not thread-safe."""
