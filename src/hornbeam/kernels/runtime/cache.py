"""Keeping compiled kernels on disk."""

import contextlib
import functools
import hashlib
import os
import pickle
import shutil
import sys
import time
import zlib
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize

from ...support.files import replacing
from ...support.progress import logger

KERNELS = Path(__file__).parents[1]
SHARED_PARTS = ("runtime", "split", "ranks")
"""The other parts of `kernels` do not import each other, which an import contract checks."""
KEY_DIGITS = 16
LONGEST_UNUSED_SECONDS = 30 * 86_400


@functools.cache
def cache_folder(part: str = "runtime") -> Path:
    """Numba's own cache misses an edit to a helper in another file, so the key covers all that a part may import."""
    key = hashlib.sha256(f"{numba.__version__} {sys.version} {numba.config.BOUNDSCHECK}".encode())
    for source in sorted(KERNELS.rglob("*.py")):
        if source.relative_to(KERNELS).parts[0].removesuffix(".py") in (part, *SHARED_PARTS):
            key.update(source.read_bytes())
    user_cache = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    root = os.environ.get("HORNBEAM_CACHE_DIR") or Path(user_cache) / "hornbeam"
    folder = Path(root) / key.hexdigest()[:KEY_DIGITS]
    with contextlib.suppress(OSError):
        os.utime(folder)  # tells other versions that this one is still in use
    return folder


def remove_unused(root: Path) -> None:
    """Remove the caches that no process has opened for a long time. The root may hold other things too."""
    for folder in root.glob("[0-9a-f]" * KEY_DIGITS):
        with contextlib.suppress(OSError):
            is_unused = time.time() - folder.stat().st_mtime > LONGEST_UNUSED_SECONDS
            if is_unused and any(folder.glob("hornbeam.kernels.*")):
                shutil.rmtree(folder)


class DiskCache(caching.NullCache):
    """One checksummed file for each signature, so processes that compile at once cannot mix them up.

    A file that cannot be read or written only costs a compilation.
    """

    def __init__(self, name: str) -> None:
        self.name = name

    def _path(self, signature: Any, codegen: Any) -> Path:
        key = hashlib.sha256(f"{signature} {codegen.magic_tuple()}".encode()).hexdigest()[:KEY_DIGITS]
        return cache_folder(self.name.split(".")[2]) / f"{self.name}.{key}"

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
            remove_unused(path.parents[1])
        except (OSError, RuntimeError):
            logger.info(
                "The kernels cannot be kept for later runs. Set HORNBEAM_CACHE_DIR to a writable folder."
            )
