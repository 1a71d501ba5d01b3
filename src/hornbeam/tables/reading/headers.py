"""One name for each column, from a header of several rows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

ANSWER_TAGS = ("Response", "Open-Ended Response")
"""What survey tools write under a question that has one column."""
MOST_WORDS_IN_A_NAME = 3
LONGEST_UNIT = 4

Row = Sequence[str]


def names_from(header: Sequence[Row]) -> list[str]:
    """The first row, unless it holds only codes, or needs the rows below to tell its columns apart."""
    names = [cell.strip() for cell in header[0]]
    for row in header[1:]:
        below = ["" if cell.strip() in ANSWER_TAGS else cell.strip() for cell in row]
        names = below if _are_serial_codes(names) and _are_names(below) else _joined(names, below)
    return names if len(header) > 1 else list(header[0])


def heads_groups(upper: Row, lower: Row) -> bool:
    """Whether `upper` is spread over the table, unlike a title, and `lower` lacks names of its own without it."""
    places = [place for place, cell in enumerate(upper) if cell.strip()]
    names = [cell.strip() for cell in lower]
    given = list(filter(None, names))
    is_incomplete = len(set(given)) < len(given) or any(not names[place] for place in places)
    has_a_group = any(names[place] and not upper[place].strip() for place in range(min(places), len(names)))
    return len(places) > 1 and places[-1] > 1 and is_incomplete and has_a_group


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    """A name reaches over the empty cells to its right, as a merged cell does."""
    reaching: Iterator[str] = accumulate(upper, lambda left, cell: cell or left)
    groups = [
        group if own or detail else "" for group, own, detail in zip(reaching, upper, lower, strict=True)
    ]
    sizes = Counter(groups)
    return [
        group if group and sizes[group] == 1 else " ".join(filter(None, (group, detail)))
        for group, detail in zip(groups, lower, strict=True)
    ]


def _are_serial_codes(names: list[str]) -> bool:
    """Mostly X1, X2, X3 and so on."""
    codes = [
        (found[1], int(found[2]))
        for name in names
        if (found := re.fullmatch(r"([A-Za-z]+[_ ]?)(\d{1,5})", name))
    ]
    steps = sum(after == (before[0], before[1] + 1) for before, after in pairwise(codes))
    return steps > 0 and 2 * (steps + 1) > len(names)


def _are_names(cells: list[str]) -> bool:
    """Rather than questions, descriptions or units."""
    is_plain = all(
        len(cell.split()) <= MOST_WORDS_IN_A_NAME and re.match(r"\w[^?]*$", cell) for cell in cells
    )
    return is_plain and len(set(cells)) == len(cells) and max(map(len, cells)) > LONGEST_UNIT
