"""Carrying a table's own columns through to the output."""

from collections.abc import Collection, Iterable

import polars as pl


def beside_inputs(inputs: Iterable[pl.Series], added: Collection[pl.Series]) -> pl.DataFrame:
    """An input gives up its name to an added column."""
    names = {each.name for each in added}
    carried = [each.alias(f"{each.name}_input") if each.name in names else each for each in inputs]
    return pl.DataFrame([*carried, *added])
