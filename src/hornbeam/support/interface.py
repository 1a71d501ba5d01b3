"""Naming an option as the reader of a message would write it: a flag, or an argument in Python."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from .errors import quote

_WORD = re.compile(r"[a-z]+")
_on_command_line = False  # of the whole process, so it holds in every thread


@contextmanager
def command_line() -> Iterator[None]:
    """Within this block, messages speak to a user of the command line."""
    global _on_command_line
    before, _on_command_line = _on_command_line, True
    try:
        yield
    finally:
        _on_command_line = before


def worded(*, command: str, python: str) -> str:
    """For advice that differs by more than an option's spelling."""
    return command if _on_command_line else python


def option(name: str, value: object = None) -> str:
    """`--date-order dmy` or `date_order="dmy"`. A list stands for a flag that can be repeated."""
    return worded(command=_flag(name.replace("_", "-"), value), python=f"{name}={_literal(value)}")


def _flag(name: str, value: object) -> str:
    if value is None or isinstance(value, bool):
        return f"--no-{name}" if value is False else f"--{name}"
    if isinstance(value, list):
        return " ".join(f"--{name} {_literal(item)}" for item in value)
    return f"--{name} {value if _WORD.fullmatch(str(value)) else _literal(value)}"


def _literal(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, str):
        return quote(value)
    return "" if value is None else str(value)
