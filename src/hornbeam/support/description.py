"""What a result says, as blocks that the terminal and the page both render.

Blocks hold plain text. Each renderer escapes it for its own medium.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from .errors import printable
from .text import text_table


@dataclass(frozen=True)
class Text:
    """A paragraph. The first headline of a result is its page's title."""

    text: str
    role: Literal["headline", "finding", "caution", "method"] = "finding"

    def __str__(self) -> str:
        return "\n".join(map(printable, self.text.split("\n")))


@dataclass(frozen=True)
class Table:
    rows: Sequence[Sequence[object]]
    head: Sequence[str] = ()
    caption: str = ""
    left: Sequence[int] = (0,)  # the columns that hold words; the others hold figures
    marked: Collection[int] = ()  # the rows to highlight
    footnote: str = ""

    def __str__(self) -> str:
        if not self.rows:
            return ""
        grid = text_table([self.head, *self.rows] if self.head else self.rows, self.left)
        footnote = self.footnote and f"  {printable(self.footnote)}"
        return "\n".join(filter(None, (printable(self.caption), grid, footnote)))


@dataclass(frozen=True)
class Code:
    """Options or SQL, to be copied."""

    code: str
    caption: str

    def __str__(self) -> str:
        return printable(f"{self.caption} {self.code}")


@dataclass(frozen=True)
class Charts:
    """Where the page draws the charts of a result, or those of them that are named."""

    of: object
    names: Sequence[str] | None = None

    def __str__(self) -> str:
        return ""


@dataclass(frozen=True)
class View:
    """What the page shows through `report/templates/views/NAME.html`, and the terminal as `text`."""

    name: str
    data: Any
    text: str = ""

    def __str__(self) -> str:
        return self.text


Block = Text | Table | Code | Charts | View


def as_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, map(str, blocks)))
