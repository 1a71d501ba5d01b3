"""Column names and labels as people type them."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from ...model.schema import MOST_COLUMNS
from ...support.errors import HornbeamError, count_of, listing, quote, suggest
from ...support.progress import notify


def fold(text: str) -> str:
    """Without what does not tell labels apart: case, spacing, and whether accents are stored apart."""
    return unicodedata.normalize("NFC", " ".join(text.split()).casefold())


def find_name(wanted: str, names: Sequence[str]) -> str | None:
    """The exact name, or else the only one that matches regardless of case and spaces."""
    if wanted in names:
        return wanted
    matches = [name for name in names if fold(name) == fold(wanted)]
    return matches[0] if len(matches) == 1 else None


def resolve_name(wanted: str, names: Sequence[str], what: str = "column") -> str:
    if (found := find_name(wanted, names)) is not None:
        return found
    if matches := [name for name in names if fold(name) == fold(wanted)]:
        raise HornbeamError(
            f"{quote(wanted)} could be the {what} {' or '.join(map(quote, matches))}. Spell it exactly."
        )
    raise HornbeamError(f"There is no {what} {quote(wanted)}. {suggest(wanted, names)}")


def resolve_names(wanted: Iterable[str], names: Sequence[str]) -> list[str]:
    if isinstance(wanted, str):
        wanted = [wanted]
    return list(dict.fromkeys(resolve_name(name, names) for name in wanted))


def check_width(columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise HornbeamError(
            f"The table has {columns:,} columns; the limit is {MOST_COLUMNS:,}. Check the separator."
        )


def unique_names(header: Sequence[str]) -> list[str]:
    """Name empty cells by their position, and number repeats from 2."""
    check_width(len(header))
    if patterns := [name for name in header if _is_pattern(name.strip())]:
        notify(
            f'Added "_" to {listing(patterns)}, since a name between ^ and $ would be taken for a pattern.'
        )
        header = [f"{name.strip()}_" if name in patterns else name for name in header]
    given = [" ".join(cell.split()) if "\n" in cell else cell.strip() for cell in header]
    taken = set(given)
    seen = Counter[str]()
    names = []
    renamed = []
    for place, cell in enumerate(given, 1):
        name = stem = cell or f"column_{place}"
        seen[stem] += 1
        if seen[stem] > 1 or (not cell and name in taken):
            while name in taken:
                if name != stem:
                    seen[stem] += 1
                name = f"{stem}_{max(seen[stem], 2)}"
            renamed.append(name)
        taken.add(name)
        names.append(name)
    if renamed:
        notify(f"Renamed {count_of(len(renamed), 'repeated column name')}: {listing(renamed)}.")
    return names


def _is_pattern(name: str) -> bool:
    """Polars reads such a name as a regular expression."""
    return name.startswith("^") and name.endswith("$")
