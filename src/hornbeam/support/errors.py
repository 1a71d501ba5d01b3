"""The errors that a user's input can cause."""

import difflib
import re
from collections.abc import Iterable
from importlib.util import find_spec


class HornbeamError(ValueError):
    """Input that cannot be used. The message names the thing, the cause and the next step."""


class ExtrapolationWarning(UserWarning):
    """Rows lie beyond the training range, where constant leaves give a flat prediction."""


def quote(text: object, limit: int = 200) -> str:
    """A user's text for a message: quoted, on one line and of bounded length."""
    text = str(text)
    if len(text) > limit:
        text = text[:limit] + "..."
    return '"' + printable(text) + '"'


def printable(text: str) -> str:
    """Spell out control characters, so that a cell cannot move the cursor or start a new line."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c == "\xa0" else c.encode("unicode_escape").decode() for c in text)


def listing(names: Iterable[object], most: int = 8) -> str:
    names = list(names)
    shown = ", ".join(quote(name) for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the closest known name, or else lists some."""
    by_folded = {known_name.casefold(): known_name for known_name in known}
    close = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return (
        f"Did you mean {quote(by_folded[close[0]])}?"
        if close
        else f"There are: {listing(by_folded.values())}."
    )


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def hide_passwords(text: str) -> str:
    """Blank the password of any URL or connection string in a message."""
    text = re.sub(r"(://[^:/@\s]*:).*@", r"\1***@", text)
    return re.sub(r"(?i)(password\s*=\s*)('[^']*'|[^&\s\"]+)", r"\1***", text)


def require_extra(module: str, extra: str, purpose: str) -> None:
    """The advice names the extra's packages, so it holds however Hornbeam was installed."""
    if find_spec(module) is None:
        from importlib.metadata import requires  # slow to import

        lines = (line.partition(";") for line in requires("hornbeam") or ())
        packages = [quote(name.strip()) for name, _, marker in lines if extra in re.findall(r"\w+", marker)]
        raise HornbeamError(f'{purpose} need the extra "{extra}". Run: pip install {" ".join(packages)}')
