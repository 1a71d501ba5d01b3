"""JSON Lines, or one array of records."""

import json
import re

import polars as pl

from ...errors import HornbeamError

_REMARK = r"(?m)^ *(?:#|//|```).*$"


def is_json(opening: str) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', re.sub(_REMARK, "", opening)))


def read_json(text: str, name: str) -> pl.DataFrame:
    """Nested records become columns with dotted names."""
    read = pl.read_json if re.match(r"\s*\[", text) else pl.read_ndjson
    try:
        frame = read(text.encode(), infer_schema_length=None)
    except pl.exceptions.PolarsError:
        # Python's parser is slower, but it takes the NaN that Python writes, and it says where a fault is.
        records = _records(re.sub(_REMARK, "", text), name)
        frame = pl.from_dicts(records, infer_schema_length=None, strict=False)
    while nested := [cells.name for cells in frame.get_columns() if cells.dtype == pl.Struct]:
        frame = frame.unnest(nested, separator=".")
    return frame


def _records(text: str, name: str) -> list[dict[str, object]]:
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
        records += value if isinstance(value, list) else [value]
    if not all(isinstance(record, dict) for record in records):
        raise HornbeamError(f"{name} holds JSON values that are not records.")
    return records
