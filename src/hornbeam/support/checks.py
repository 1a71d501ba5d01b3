"""Checks of the parameters that users pass."""

import math
from numbers import Integral, Real
from typing import Any

from .errors import HornbeamError, quote
from .interface import option, worded


def is_whole(value: Any, least: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def is_share(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, Integral) and 0 < float(value) <= 1


def is_amount(value: Any) -> bool:
    return isinstance(value, Real) and 0 <= float(value) < math.inf


def is_word(value: Any, *words: str) -> bool:
    return isinstance(value, str) and value in words


def check(name: str, value: Any, valid: bool, expected: str) -> None:
    if not valid:
        subject = worded(command=option(name), python=f"The parameter {name}")
        raise HornbeamError(f"{subject} must be {expected}, not {value!r}.")


def check_choice(name: str, value: str | None, words: tuple[str, ...]) -> None:
    check(name, value, value is None or is_word(value, *words), " or ".join(map(quote, words)))
