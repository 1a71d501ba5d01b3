"""JSON Lines, or one array of records."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import polars as pl

from ...errors import HornbeamError
from .names import unique_names
from .records import series_of

_REMARK = r"(?m)^ *(?:#|//|```).*$"


def is_json(opening: str) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', re.sub(_REMARK, "", opening)))


def read_json(text: str, name: str) -> pl.DataFrame:
    """Nested records become columns with dotted names."""
    # Polars' own parser is quicker, but it empties or converts the values that do not fit their column.
    try:
        names, columns = zip(*_columns(_records(re.sub(_REMARK, "", text), name)), strict=True)
    except RecursionError:
        raise HornbeamError(f"{name} nests its values too deeply.") from None
    return pl.DataFrame(list(map(series_of, unique_names(names), columns)))


def _columns(records: list[dict[str, Any]], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key in dict.fromkeys(chain.from_iterable(records)):
        cells = [record.get(key) for record in records]
        if dict not in set(map(type, cells)):
            yield prefix + key, cells
            continue
        plain = [None if isinstance(cell, dict) else cell for cell in cells]
        nested = [cell if isinstance(cell, dict) else {} for cell in cells]
        if plain.count(None) < len(plain) or not any(nested):
            yield prefix + key, plain
        yield from _columns(nested, f"{prefix}{key}.")


def _records(text: str, name: str) -> list[dict[str, Any]]:
    decoder = json.JSONDecoder()
    content = re.compile(r"\S")
    records = []
    place = 0
    while start := content.search(text, place):
        try:
            value, place = decoder.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise HornbeamError(
                f"{name} is cut short or is not JSON at line {error.lineno:,}: {error.msg}."
            ) from None
        except ValueError:
            raise HornbeamError(f"{name} holds a number with thousands of digits.") from None
        records += value if isinstance(value, list) else [value]
    if not all(isinstance(record, dict) for record in records):
        raise HornbeamError(f"{name} holds JSON values that are not records.")
    return records
