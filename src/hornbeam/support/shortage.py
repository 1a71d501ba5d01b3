"""Telling that an error of another kind means that memory ran out."""

import re

_NO_MEMORY = re.compile(
    r"failed to map segment|(start new|spawn (worker )?)\s?thread|[Cc]annot allocate|MemoryError"
)
"""How the loader, Python and Polars each say it."""


def is_for_want_of_memory(error: BaseException) -> bool:
    return bool(_NO_MEMORY.search(f"{error!r} {error.__cause__!r} {error.__context__!r}"))
