"""Numbers and tables as people read them."""

import math
from collections.abc import Sequence

from .errors import printable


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
