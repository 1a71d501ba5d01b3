"""Columns that mark repeated entities, such as the patient of each visit.

An entity's rows share its traits, and often its outcome. Split at random, they let a model recognise the
entity and pass that off as a prediction.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from ..problem.definition import Problem
from ..problem.name_hints import is_named_as_entity, is_named_as_time
from ..support.errors import listing

MOST_ROWS = 50_000
MOST_PAIRS = 2000
MOST_CANDIDATES = 40
GLANCE_ROWS = 2000
FEWEST_NAMED = 20
FEWEST_UNNAMED = 50
"""With fewer values than this, a column that is not named like a key is an ordinary category."""
MOST_ROWS_IF_UNNAMED = 100
"""The same, if its values have more rows than this on average."""
LEAST_REPEATED = 0.05  # of the rows
LARGEST_ENTITY = 0.15  # of the rows
STRAY_SHARE = 0.03
"""Within entities, a constant column may change this often for each time that it changes between them."""
FEWEST_CHANGES = 12
FINGERPRINT = 0.8
"""Traits give an entity away when they tell this share of the entities apart."""
LONG_KEY = 100_000
MOST_TRAITS_SHOWN = 3


@dataclass(frozen=True)
class Entity:
    column: str
    count: int
    constant: list[str]  # the columns that never change within one, with the target first

    @property
    def evidence(self) -> str:
        verb = "is" if len(self.constant) == 1 else "are"
        return (
            f"It marks {self.count:,} repeated entities, within which "
            f"{listing(self.constant, MOST_TRAITS_SHOWN)} {verb} constant"
        )


class Repeats(NamedTuple):
    """Row numbers that show how a key groups the rows."""

    first: np.ndarray  # each of these shares its key with the row at the same place in `second`
    second: np.ndarray
    members: np.ndarray  # one row for each of some entities, in the order of their keys


def find_entity(problem: Problem) -> Entity | None:
    """The key whose rows should stay together, among the inputs and the columns that were dropped."""
    target = problem.target.name
    frame = problem.table.frame.select(pl.selectors.by_name(target, *problem.inputs))
    dropped = map(_as_numbers_if_it_can_be, problem.table.unused.get_columns())
    keys = list(filter(_could_be_a_key, (*frame.get_columns()[1:], *dropped)))
    keys.sort(key=lambda key: not is_named_as_entity(key.name))
    found = [entity for key in keys[:MOST_CANDIDATES] if (entity := _as_entity(key, frame))]

    def claim(entity: Entity) -> tuple[bool, bool, int]:
        # Of nested keys that fix the target, the coarser one keeps the rows of both together.
        fixes_target = entity.constant[0] == target
        size = -entity.count if fixes_target else len(entity.constant)
        return fixes_target, is_named_as_entity(entity.column), size

    return max(found, key=claim, default=None)


def _as_numbers_if_it_can_be(untyped: pl.Series) -> pl.Series:
    if untyped.dtype != pl.String or is_named_as_entity(untyped.name):
        return untyped
    numbers = untyped.cast(pl.Float64, strict=False)
    return numbers if numbers.null_count() == untyped.null_count() else untyped


def _could_be_a_key(column: pl.Series) -> bool:
    is_named = is_named_as_entity(column.name)
    if is_named_as_time(column.name) and not is_named:
        return False
    if column.dtype.is_temporal() or column.dtype.is_nested() or column.dtype in (pl.Boolean, pl.Object):
        return False
    glance = column.gather_every(len(column) // GLANCE_ROWS + 1).drop_nulls()
    if glance.n_unique() < (FEWEST_NAMED if is_named else FEWEST_UNNAMED):
        return False
    if not column.dtype.is_numeric():
        return True
    values = glance.cast(pl.Float64).fill_nan(None).drop_nulls().to_numpy()
    if not (np.isfinite(values).all() and (values == np.rint(values)).all()):
        return False
    # Keys are handed out one after another, or are long and all of one length. Measurements are neither.
    low, high = values.min(), values.max()
    return is_named or LONG_KEY <= low <= high < 10 * low or high - low < 2 * column.n_unique()


def _as_entity(key: pl.Series, frame: pl.DataFrame) -> Entity | None:
    sizes = key.drop_nulls().unique_counts().to_numpy()
    count, is_named = len(sizes), is_named_as_entity(key.name)
    if count == len(key) or (len(key) > MOST_ROWS_IF_UNNAMED * count and not is_named):
        return None
    if not (repeats := _repeats(key, sizes)):
        return None
    constant = _constant_columns(frame.drop(pl.selectors.by_name(key.name, require_all=False)), repeats)
    members = [frame[name].gather(repeats.members) for name in constant]
    traits = [each for each in members if each.name == frame.columns[0] or not _is_another_name(each)]
    if key.dtype.is_numeric() and not is_named:
        traits = list(filter(_is_unrelated_to_order, traits))
    names = [each.name for each in traits]
    if not traits or not (is_named or names[0] == frame.columns[0] or _are_a_fingerprint(traits)):
        return None
    return Entity(key.name, count, names)


def _repeats(key: pl.Series, sizes: np.ndarray) -> Repeats | None:
    """None if too few rows repeat a key, or too many share one."""
    rows = np.flatnonzero(key.is_not_null().to_numpy())
    if 2 * len(rows) < len(key) or sizes.max() > LARGEST_ENTITY * len(key):
        return None
    if len(rows) > MOST_ROWS:  # whole entities, since a sample of rows would lose the repeats
        rows = rows[key.gather(rows).hash().to_numpy() % np.uint64(len(rows) // MOST_ROWS + 1) == 0]
    random = np.random.default_rng(0)
    rows = random.permutation(rows)  # neighbours in a file are alike for other reasons
    codes = key.gather(rows).rank("dense").to_numpy()
    order = np.argsort(codes, kind="stable")
    rows, is_repeat = rows[order], np.diff(codes[order], prepend=0) == 0
    if is_repeat.sum() < max(LEAST_REPEATED * len(rows), FEWEST_NAMED):
        return None
    pairs = random.permutation(np.flatnonzero(is_repeat))[:MOST_PAIRS]
    return Repeats(rows[pairs - 1], rows[pairs], rows[~is_repeat][:MOST_PAIRS])


def _constant_columns(frame: pl.DataFrame, repeats: Repeats) -> list[str]:
    ones, others = pl.all().gather(repeats.first), pl.all().gather(repeats.second)
    within = frame.select(ones.ne_missing(others).sum()).row(0)
    between = frame.select(ones.ne_missing(others.reverse()).sum()).row(0)
    return [
        name
        for name, strays, changes in zip(frame.columns, within, between, strict=True)
        if changes >= FEWEST_CHANGES and strays <= STRAY_SHARE * changes
    ]


def _is_another_name(trait: pl.Series) -> bool:
    """A label for each value of a code, such as a product's title, says nothing more about it."""
    return not (trait.dtype.is_numeric() or trait.dtype.is_temporal()) and trait.n_unique() == len(trait)


def _is_unrelated_to_order(trait: pl.Series) -> bool:
    """What follows from a measurement is alike for neighbouring values of it. For neighbouring keys it is not."""
    places = trait.rank().fill_null(0).cast(pl.Float64).to_numpy()
    shuffled = np.random.default_rng(0).permutation(places)
    return bool(np.abs(np.diff(places)).sum() > np.abs(np.diff(shuffled)).sum() / 2)


def _are_a_fingerprint(traits: list[pl.Series]) -> bool:
    return len(traits) > 1 and pl.DataFrame(traits).n_unique() >= FINGERPRINT * len(traits[0])
