"""An Arrow table as a Polars frame."""

import re
from typing import Any

import polars as pl

from .zones import in_local_zone

ODD_OFFSET = r"([+\-])(\d\d):(?!00)(\d\d)"


def from_arrow(table: Any) -> pl.DataFrame:
    """Or whatever else Polars takes. It knows no zone such as +05:30."""
    if not (type(table).__module__.startswith("pyarrow") and hasattr(table, "set_column")):
        return pl.DataFrame(table)
    import pyarrow

    offsets = {}
    for place, field in enumerate(table.schema):
        if found := re.fullmatch(ODD_OFFSET, getattr(field.type, "tz", None) or ""):
            offsets[field.name] = int(found[1] + "1") * (int(found[2]) * 60 + int(found[3]))
            table = table.set_column(
                place, field.name, table[place].cast(pyarrow.timestamp(field.type.unit, "UTC"))
            )
    frame = pl.DataFrame(table)
    return frame.with_columns(
        in_local_zone(frame[name], pl.repeat(minutes, frame.height, eager=True))
        for name, minutes in offsets.items()
    )
