"""Refusing a fit that memory cannot hold, before the time is spent."""

import psutil

from .errors import HornbeamError

NEGLIGIBLE_BYTES = 2**27


def require_memory(size: int, holder: str, remedy: str) -> None:
    if size <= NEGLIGIBLE_BYTES:
        return
    free = psutil.virtual_memory().available
    if size > free:
        raise HornbeamError(
            f"{holder} would need about {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
            + remedy
        )
