"""Linux's control groups, through which a container limits a process."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

OWN_GROUPS = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")
QUOTA_FILES = {1: ("cpu.cfs_quota_us", "cpu.cfs_period_us"), 2: ("cpu.max",)}


def group_folders(controller: str) -> Iterator[tuple[int, Path]]:
    """The version and folder of each group that holds this process. Some may be out of sight."""
    for line in OWN_GROUPS.read_text().splitlines() if OWN_GROUPS.exists() else []:
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            own = Path(path.lstrip("/"))
            for group in (own, *own.parents):
                yield (1, GROUPS / controller / group) if controllers else (2, GROUPS / group)


def core_quotas() -> Iterator[float]:
    """How many cores' worth of time each limit allows."""
    for version, folder in group_folders("cpu"):
        with suppress(OSError, ValueError):  # a group that is out of sight, or whose limit is "max"
            quota, period = " ".join((folder / name).read_text() for name in QUOTA_FILES[version]).split()
            if int(quota) > 0:
                yield int(quota) / int(period)
