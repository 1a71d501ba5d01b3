"""JSON Lines, or one array of records."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

from ...support.errors import HornbeamError, quote
from .limits import is_too_sparse, require_room
from .names import unique_names
from .options import Opened, held
from .records import frame_and_natives, gather

CACHED_RECORDS = 256
CHUNK = 2**22
BYTES_FOR_A_CHARACTER = 6
CHARACTERS_SHOWN = 30
_REMARK = re.compile(r"\n *(?:#|//|```).*")  # a fixed first character makes the search many times quicker


def _without_remarks(text: str) -> str:
    return _REMARK.sub("\n", "\n" + text)[1:]


def is_json(opening: str) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', _without_remarks(opening)))


def read_json(stream: IO[str], name: str) -> Opened:
    """Nested records become columns with dotted names."""
    parts = []
    while part := stream.read(CHUNK):
        parts.append(part)
        require_room(len(parts) * CHUNK * BYTES_FOR_A_CHARACTER, name)
    text = "".join(parts)
    del parts
    # Polars' own parser is quicker, but it empties or converts the values that do not fit their column.
    try:
        names, columns = zip(*_columns(_records(_without_remarks(text), name), name), strict=True)
    except RecursionError:
        raise HornbeamError(f"{name} nests its values too deeply.") from None
    frame, natives = frame_and_natives(map(gather, unique_names(names), columns))
    return held(frame, natives=natives)


def _columns(records: list[dict[str, Any]], name: str, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    columns: dict[str, list[Any]] = {key: [] for key in dict.fromkeys(chain.from_iterable(records))}
    if is_too_sparse(len(records), len(columns), sum(map(len, records))):
        raise HornbeamError(
            f"{name} has {len(columns):,} different keys in {len(records):,} records, which is past the limit "
            "for a table that is almost empty. Give the records the same keys."
        )
    for start in range(0, len(records), CACHED_RECORDS):
        some = records[start : start + CACHED_RECORDS]
        for key, cells in columns.items():
            cells += [record.get(key) for record in some]
    for key, cells in columns.items():
        if dict not in set(map(type, cells)):
            yield prefix + key, cells
            continue
        plain = [None if isinstance(cell, dict) else cell for cell in cells]
        nested = [cell if isinstance(cell, dict) else {} for cell in cells]
        if plain.count(None) < len(plain) or not any(nested):
            yield prefix + key, plain
        yield from _columns(nested, name, f"{prefix}{key}.")


def _records(text: str, name: str) -> list[dict[str, Any]]:
    # As one array, the lines take one call and share their keys. No string can hold a raw line break.
    array = text if re.match(r"\s*\[", text) else "[" + re.sub(r"\}(?=\s*\n\s*\{)", "},", text) + "]"
    try:
        records = json.loads(array)
    except json.JSONDecodeError as error:
        before = array[: error.pos][-CHARACTERS_SHOWN:].rpartition("\n")[2].strip()
        after = f", after {quote(before)}" if before else ""
        raise HornbeamError(
            f"{name} is cut short or is not JSON at line {error.lineno:,}{after}: {error.msg}."
        ) from None
    except ValueError:
        raise HornbeamError(f"{name} holds a number with thousands of digits.") from None
    if not all(isinstance(record, dict) for record in records):
        raise HornbeamError(f"{name} holds JSON values that are not records.")
    return records
