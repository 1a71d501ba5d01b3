"""Running out of memory: the limit on it, and the errors of other kinds that mean it. Quick to import."""

import re
import sys

_NO_MEMORY = re.compile(
    r"failed to map segment|(start new|spawn (worker )?)\s?thread|[Cc]annot allocate|MemoryError"
)
"""How the loader, Python and Polars each say it."""


def address_space_limit() -> int | None:
    """In bytes. Only Linux enforces one."""
    if sys.platform != "linux":
        return None
    import resource

    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if limit == resource.RLIM_INFINITY else limit


def is_for_want_of_memory(error: BaseException) -> bool:
    return bool(_NO_MEMORY.search(f"{error!r} {error.__cause__!r} {error.__context__!r}"))
