"""Refusing a small file that would unfold into more than memory holds, before it does."""

import gzip
from typing import Any

from ...support.errors import HornbeamError
from ...support.memory import require_memory

MOST_SPARSE_CELLS = 20_000_000
SPARSE = 100
"""A table is sparse if fewer than one cell in this many holds anything."""
MOST_EXPANSION = 500
EXPANDS_FREELY = 2**27
BYTES_FOR_AN_OBJECT = 60


def is_too_sparse(rows: int, columns: int, filled: int) -> bool:
    return rows * columns > max(MOST_SPARSE_CELLS, SPARSE * filled)


def require_room(size: int, source: str) -> None:
    require_memory(size, f"Reading {source}", "Use a part of it, or a machine with more memory.")


def check_expansion(packed: int, unpacked: int, source: str) -> None:
    if unpacked > max(EXPANDS_FREELY, MOST_EXPANSION * packed):
        raise HornbeamError(
            f"{source} unpacks to over {MOST_EXPANSION} times its size, the limit. "
            "If it really is a table, pass it unpacked, or as CSV."
        )


class Unzipped(gzip.GzipFile):
    """A gzip stream that stops once it has grown past the limit."""

    def __init__(self, packed: Any, source: str) -> None:
        super().__init__(fileobj=packed, mode="rb")
        self.myfileobj, self.packed, self.source = packed, packed, source  # the first closes it with this

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:
            return b"".join(iter(lambda: self.read(EXPANDS_FREELY // 8), b""))
        return self._checked(super().read(size))

    def read1(self, size: int = -1) -> bytes:
        return self._checked(super().read1(size))

    def _checked(self, part: bytes) -> bytes:
        check_expansion(self.packed.tell(), self.tell(), self.source)
        return part
