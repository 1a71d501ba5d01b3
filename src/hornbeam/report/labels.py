"""Long names, shortened so that they can still be told apart."""

from collections import Counter
from collections.abc import Iterable
from itertools import takewhile

LONGEST_LABEL = 26
CONTEXT = 5  # characters kept before the place where two names part


def shortened(name: str, most: int = LONGEST_LABEL) -> str:
    """Long names tend to differ at either end."""
    half = most // 2
    return name if len(name) <= most else f"{name[:half]}…{name[1 - half :]}"


def shortened_apart(names: Iterable[str], most: int = LONGEST_LABEL) -> dict[str, str]:
    """Names that would look alike keep the part where they differ instead."""
    short = {name: shortened(name, most) for name in names}
    uses = Counter(short.values())
    alike = [name for name, text in short.items() if uses[text] > 1]
    for name in alike:
        parting = max(_shared_start(name, other) for other in alike if other != name)
        start, kept = max(parting - CONTEXT, 0), most - CONTEXT - 2
        short[name] = f"{name[:CONTEXT]}…{name[start : start + kept]}{'…' * (start + kept < len(name))}"
    return short


def _shared_start(one: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))
