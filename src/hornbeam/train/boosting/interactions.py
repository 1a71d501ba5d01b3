"""`interaction_cst`: the sets of columns that one path through a tree may combine."""

from itertools import combinations
from numbers import Integral
from typing import Any

import numpy as np

from ...model.schema import Schema
from ...support.checks import check, is_word
from ...support.errors import HornbeamError, quote, suggest
from ...support.memory import require_memory

SET_SIZES = {"no_interactions": 1, "pairwise": 2}
WORD_BITS = 64


def interaction_bits(constraint: Any, schema: Schema) -> np.ndarray:
    """(features, words), with a bit for each set that holds the feature. A derived one needs all its operands."""
    if constraint is None:
        return np.empty((len(schema.features), 0), np.uint64)
    sets = _sets(constraint, schema.names)
    bits = np.zeros((len(schema.features), -(-len(sets) // WORD_BITS)), np.uint64)
    for number, places in enumerate(sets):
        bits[places, number // WORD_BITS] |= np.uint64(1 << number % WORD_BITS)
    for feature, sources in enumerate(schema.sources, len(schema.columns)):
        bits[feature] = np.bitwise_and.reduce(bits[sources])
    return bits


def _sets(constraint: Any, names: list[str]) -> list[list[int]]:
    """As in scikit-learn, the columns that no set names form one more."""
    if is_word(constraint, *SET_SIZES):
        size = min(SET_SIZES[constraint], len(names))
        require_memory(
            len(names) ** (size + 1) // 8,
            f"interaction_cst={quote(constraint)} on {len(names):,} columns",
            "List the sets instead.",
        )
        return list(map(list, combinations(range(len(names)), size)))
    lists = list | tuple | set | frozenset | range | np.ndarray
    is_valid = isinstance(constraint, lists) and all(isinstance(each, lists) for each in constraint)
    check(
        "interaction_cst", constraint, is_valid, '"pairwise", "no_interactions" or a list of lists of columns'
    )
    places = {name: place for place, name in enumerate(names)}

    def place_of(column: Any) -> int:
        if isinstance(column, Integral) and 0 <= int(column) < len(names):
            return int(column)
        if not isinstance(column, str) or column not in places:
            raise HornbeamError(
                f"interaction_cst names no column: {quote(column)}. {suggest(str(column), names)}"
            )
        return places[column]

    sets = [list(map(place_of, each)) for each in constraint]
    return [*sets, sorted(set(range(len(names))).difference(*sets))]
