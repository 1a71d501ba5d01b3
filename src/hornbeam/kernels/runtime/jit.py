"""How kernels are compiled and cached.

Kernels allocate nothing. That lets Numba's reference counting be switched off, which makes slicing an
array or passing it to a helper free.
"""

import functools
import hashlib
import os
import pickle
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize

from ...support.files import replacing
from ...support.progress import logger

Compiled = Callable[..., Any]

_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def kernel(function: Compiled) -> Compiled:
    """Compile a loop that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = _DiskCache(f"{function.__module__}.{function.__name__}")
    return dispatcher


def inline(function: Compiled) -> Compiled:
    """Compile a helper that is merged into each kernel that calls it."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


@functools.cache
def cache_folder() -> Path:
    # Numba's own cache misses an edit to a helper in another file, so the key covers every source.
    key = hashlib.sha256(f"{numba.__version__} {sys.version} {numba.config.BOUNDSCHECK}".encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        key.update(source.read_bytes())
    user_cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    root = os.environ.get("HORNBEAM_CACHE_DIR") or Path(user_cache) / "hornbeam"
    return Path(root) / key.hexdigest()[:16]


class _DiskCache(caching.NullCache):
    """One checksummed file for each signature, so processes that compile at once cannot mix them up.

    A file that cannot be read or written only costs a compilation.
    """

    def __init__(self, name: str) -> None:
        self.name = name

    def _path(self, signature: Any, codegen: Any) -> Path:
        key = hashlib.sha256(f"{signature} {codegen.magic_tuple()}".encode()).hexdigest()[:16]
        return cache_folder() / f"{self.name}.{key}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            payload = zlib.decompress(self._path(signature, context.codegen()).read_bytes())
            return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        except (OSError, RuntimeError, zlib.error):
            logger.info("Compiling kernels that this machine has not used before, for up to half a minute.")
            return None

    def save_overload(self, signature: Any, result: Any) -> None:
        try:
            path = self._path(signature, result.codegen)
            path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
            with replacing(path) as file:
                file.write(zlib.compress(serialize.dumps(result._reduce()), 1))
        except (OSError, RuntimeError):
            logger.info(
                "The kernels cannot be kept for later runs. Set HORNBEAM_CACHE_DIR to a writable folder."
            )
