"""The one policy for compiled kernels."""

from collections.abc import Callable
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.extending import register_jitable

from glitchclust import __version__
from glitchclust.base.user_cache import stand_in_cache

Function = TypeVar("Function", bound=Callable[..., Any])

# Full fastmath would drop NaN and infinity checks; these two flags are enough to vectorise.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file.save = self._save  # type: ignore[method-assign]

    def _save(self, key: Any, data: Any) -> None:
        """numba numbers its files in turn, so processes that compile for other types or CPUs could swap their code."""
        files: Any = self._cache_file
        name = files._data_name(crc32(repr(key[:2]).encode()))
        files._save_data(name, data)
        files._save_index(files._load_index() | {key: name})

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """numba would first import all that it needs to compile, which takes longer than to load every kernel."""
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)


class _Kernel(CPUDispatcher):
    def _compilation_chain_init_hook(self) -> None:
        """Other packages' extensions of numba are slow to import, and can wait until something is compiled."""

    @global_compiler_lock  # a thread that compiles adds to the table of types, which others must not read meanwhile
    def typeof_pyval(self, val: Any) -> Any:
        return super().typeof_pyval(val)


def kernel(function: Function) -> Function:
    """Compile on first call, release the GIL, and keep the machine code wherever a folder is writable."""
    # The cache's files take this name. Another release's may mention classes that are gone, which numba cannot load.
    function.__qualname__ += "_" + __version__.replace(".", "_")
    compiled: Any = _Kernel(function, targetoptions={"nopython": True, "nogil": True, **_OPTIONS})
    try:
        compiled._cache = _Cache(function)
    except RuntimeError:  # a read-only install and home leave numba nowhere to cache
        if folder := stand_in_cache():
            numba.config.CACHE_DIR = str(folder / "numba")  # type: ignore[attr-defined]
            compiled._cache = _Cache(function)
    return cast(Function, compiled)


def awaits_caching(function: Any) -> bool:
    """Whether a kernel has a place for its machine code, and none there yet."""
    return (
        isinstance(function._cache, _Cache)
        and not function.signatures
        and not function._cache._cache_file._load_index()
    )


def inner(function: Function) -> Function:
    """A part of kernels. It creates no array, and so counts no references: it compiles sooner, and is cheap to call."""
    return cast(Function, register_jitable(_nrt=False, **_OPTIONS)(function))


@kernel
def start_compiler() -> None:
    """Call before starting threads: numba's own set-up, on the first call of any kernel, is not thread-safe."""
