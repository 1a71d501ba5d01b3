"""A term's entries in words."""

from dataclasses import replace

from ..support.errors import listing
from .card_lines import counts_whole_numbers
from .condition import MOST_LEVELS_SHOWN, Condition

STAR = " *"
"""Marks an entry that also takes what training never saw."""


def entry_text(conditions: tuple[Condition, ...]) -> str:
    return " and ".join(str(each.as_trained()) + STAR * _takes_unknowns(each) for each in conditions)


def line_text(condition: Condition) -> str:
    """For a scorecard, where "to 20" and then "from 21" would seem to leave a gap."""
    if counts_whole_numbers(condition.column):
        condition = replace(condition, column=replace(condition.column, step=0))
    return entry_text((condition,))


def _takes_unknowns(condition: Condition) -> bool:
    column = condition.column
    takes_gaps = condition.missing and not column.has_missing
    return takes_gaps or (column.kind == "category" and column.unseen_code in condition.codes)


def all_levels(condition: Condition) -> str:
    """Every level of an entry whose text names only some. Otherwise nothing."""
    column, named = condition.column, condition.as_trained().named_levels()[0]
    if column.kind != "category" or len(named) <= MOST_LEVELS_SHOWN or not isinstance(named[0], str):
        return ""
    levels = [column.levels[code - 1] for code in sorted(condition.codes - {column.unseen_code})]
    return listing(levels, len(levels))


def is_reachable(conditions: tuple[Condition, ...]) -> bool:
    """A range of level scores may hold no level."""
    return all(each.column.kind != "category" or each.codes or each.missing for each in conditions)
