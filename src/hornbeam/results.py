"""What every result can do, and the number formats and text tables that they share."""

import dataclasses
import math
import os
from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from .atomic import replacing
from .errors import printable


class Result:
    """Subclasses are dataclasses with a `__str__`. Fields whose names start with "_" stay out of `to_dict`."""

    def to_dict(self) -> dict[str, Any]:
        """Plain values that `json.dumps` accepts. What is undefined is None."""
        return _fields(self)

    def __repr__(self) -> str:
        return str(self)

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """One self-contained page, which is also written to `path` if that is given."""
        return write_page(self, path)

    def charts(self) -> dict[str, Any]:
        """The page's charts as Altair objects, by name."""
        return report().altair_charts(self)

    def _repr_html_(self) -> str:
        return report().notebook_view(self)


def report() -> Any:
    # The one call upward: a result offers its page, but nothing below the report needs it to work.
    return import_module("hornbeam.report.page")


def write_page(result: Any, path: str | os.PathLike[str] | None) -> str:
    page = report().to_html(result)
    if path is not None:
        with replacing(path) as file:
            file.write(page.encode("utf-8", "backslashreplace"))
    return page


def _fields(record: Any) -> dict[str, Any]:
    return {
        field.name: plain(getattr(record, field.name))
        for field in dataclasses.fields(record)
        if field.name[0] != "_"
    }


def plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if dataclasses.is_dataclass(value):
        return _fields(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else str(value)


def is_defined(value: float | None) -> bool:
    return value is not None and math.isfinite(value)


def number(value: float | None, digits: int = 3) -> str:
    """A measurement to a few significant digits, without an exponent where people would write none."""
    if value is None or math.isnan(value):
        return "n/a"
    if value == 0 or not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    return f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"


def percent(share: float | None, decimals: int = 1) -> str:
    if share is None or math.isnan(share):
        return "n/a"
    while decimals < 4 and 0 < min(abs(share), abs(1 - share)) * 100 < 2 * 10**-decimals:
        decimals += 1  # near 0% or 100%, the rounded part is the whole message
    return f"{share * 100:.{decimals}f}%"


def text_table(rows: Sequence[Sequence[object]], left: Sequence[int] = (0,), indent: str = "  ") -> str:
    """Aligned columns: to the right, but for those in `left`."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = (
        "  ".join(
            cell.ljust(widths[place]) if place in left else cell.rjust(widths[place])
            for place, cell in enumerate(row)
        )
        for row in cells
    )
    return "\n".join((indent + line).rstrip() for line in lines)


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
