"""The one way to Numba. Importing this module loads Numba, so small jobs must not."""

import logging
import pickle
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
from numba.core import caching, event, serialize

# Sums may be reordered so that loops vectorise, but NaN and infinity keep their meaning.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}


def kernel[Function: Callable[..., Any]](function: Function, lowered_in: str = "") -> Function:
    """Compile on first use, release the GIL, and cache the result wherever that is possible.

    `lowered_in` names a module that shapes the machine code but that the kernel does not import.
    """
    # Numba only notices edits to the kernel's own file, so the cache's name covers the others.
    function.__qualname__ += f"_{_digest_of_sources(function.__module__, lowered_in):08x}"
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # a read-only install with no cache folder
        dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call, into the body of each caller."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))


def _digest_of_sources(*modules: str) -> int:
    """A checksum of these modules of ours and of all that they import code from, at any remove."""
    found: set[str] = set()
    homes = set(modules)
    while new := {home for home in homes if home.startswith("topictool.")} - found:
        found |= new
        imports = (imported for home in new for imported in vars(sys.modules[home]).values())
        homes = {str(getattr(imported, "__module__", "")) for imported in imports}
    return zlib.crc32(b"".join(map(_source_of, sorted(found))))


@cache
def _source_of(module: str) -> bytes:
    return Path(sys.modules[module].__file__ or "").read_bytes()


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's cache of machine code, except that any fault in it only means compiling again."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CacheFile(self._cache_path, self._impl.filename_base, stamp)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)


class _CacheFile(caching.IndexDataCacheFile):  # type: ignore[misc]
    """Each entry has a checksum, as damaged machine code would run, and its own key, as two
    processes that compile at once can give their entries the same file name."""

    def save(self, key: Any, entry: Any) -> None:
        packed = serialize.dumps((key, entry))
        super().save(key, (zlib.crc32(packed), packed))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # unpickling a damaged file can raise anything
            checksum, packed = super().load(key)
            if zlib.crc32(packed) == checksum and (found := pickle.loads(packed))[0] == key:
                return found[1]
        return None

    def _load_index(self) -> Any:
        with suppress(Exception):
            return dict(super()._load_index())
        return {}


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once, when a kernel was not in the cache."""

    given = False

    def on_start(self, started: Any) -> None:
        if not self.given and started.data["dispatcher"].__module__.startswith("topictool."):
            self.given = True
            logging.getLogger(__name__).info("Compiling for this processor; later runs skip this.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
