"""Refusing a fit that memory cannot hold, before the time is spent."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from .errors import HornbeamError
from .shortage import address_space_limit

NEGLIGIBLE_BYTES = 2**27
OWN_GROUPS = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")
GROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}
"""For versions 2 and 1 of Linux's control groups: the limit, the use, and the prefix of the statistics."""


def require_memory(size: int, holder: str, remedy: str) -> None:
    if size <= NEGLIGIBLE_BYTES:
        return
    free = free_memory()
    if size > free:
        raise HornbeamError(
            f"{holder} would need about {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
            + remedy
        )


def free_memory() -> int:
    """In bytes, within every limit on this process."""
    room = [psutil.virtual_memory().available, *_room_in_groups()]
    if (limit := address_space_limit()) is not None:
        room.append(limit - psutil.Process().memory_info().vms)
    return max(min(room), 0)


def _room_in_groups() -> Iterator[int]:
    """What is left under each limit on this process, such as a container's. Cached files give way to a fit."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []:
        _, controller, path = line.split(":", 2)
        if controller not in GROUP_FILES:
            continue
        limit, use, prefix = GROUP_FILES[controller]
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            folder = GROUPS / controller / group
            with suppress(OSError, ValueError):  # a group that is out of sight, or whose limit is "max"
                room = int((folder / limit).read_text()) - int((folder / use).read_text())
                statistics = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                yield room + sum(
                    int(statistics.get(prefix + name, 0)) for name in ("active_file", "inactive_file")
                )
