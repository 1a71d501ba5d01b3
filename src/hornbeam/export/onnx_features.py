"""From an ONNX graph's inputs to the features that splits test. It follows `encode` and `Derived.compute`."""

import math
from functools import cache

import numpy as np

from ..model.derived import DATE_PARTS, FARTHEST_DAY, Derived
from ..model.fitted import Model
from ..model.schema import SECONDS_PER_DAY, Column
from ..model.stored import stored_in
from ..support.errors import HornbeamError, quote
from ..support.progress import notify
from ..tables.cells import Cells, dates_if_iso
from ..tables.habits import Habits
from ..tables.levels import codes_of
from ..tables.singles import SCALES, SINGLE_DIGITS
from .onnx_graph import Graph, Tensor

OPERATORS = {"ratio": "Div", "difference": "Sub", "sum": "Add", "product": "Mul"}
SECONDS_PER_HOUR = 3600
DAYS_PER_ERA = 146_097
"""The calendar, weekdays included, repeats every 400 years."""
ERA_DAY_OF_1970 = 135_080
"""Eras start on 1 March, so that a leap day is the last of its year."""
MARCH_BEFORE_A_LEAP_DAY = int(np.datetime64("1999-03-01").astype(np.int64))
_TRUTHS = ("true", "false", "t", "f", "1", "0")


class Features:
    """Each is added to the graph when it is first asked for. Categories are int64 codes, and the rest doubles."""

    def __init__(self, graph: Graph, model: Model, columns: dict[str, Column]) -> None:
        self.columns, self.reading = columns, model.reading
        self.habits = Habits(model.schema, model.reading)
        self.decimals = {model.schema.names[place] for place in self.habits.decimals}
        self.inputs = {
            name: graph.input(name, object if column.kind == "category" else np.float64)
            for name, column in columns.items()
        }
        self.encoded = cache(self._encoded)

    def as_number(self, feature: Column) -> Tensor:
        values = self._derived(feature) if isinstance(feature, Derived) else self.encoded(feature.name)
        return values.cast(np.float64)

    def group_codes(self, group: Column) -> Tensor:
        """The model may read as numbers or dates a column whose values are also the groups."""
        if self.columns[group.name].kind == "category":
            return self._codes(group)
        values = np.array(group.levels)
        if values.dtype.kind == "U":
            values = dates_if_iso(Cells("category", np.arange(len(values)), group.levels)).values
        codes = {float(value): code for code, value in enumerate([math.nan, *values])}
        return self.encoded(group.name).looked_up(codes, group.unseen_code)

    def _encoded(self, name: str) -> Tensor:
        column, values = self.columns[name], self.inputs[name]
        if column.kind == "category":
            return self._codes(column)
        if column.origin:
            raise HornbeamError(
                f"Column {quote(name)} holds integers too large for ONNX's doubles to tell apart. "
                "Subtract a constant from it or treat it as a category, and fit again."
            )
        if name in self.decimals:
            values = _as_decimals(values)
        for sentinel in self.habits.sentinels if column.kind == "number" else ():
            values = values.then("Equal", sentinel).choose(math.nan, values)
        return values

    def _codes(self, column: Column) -> Tensor:
        """ONNX cannot fold case or spaces, so the likely spellings of each level are listed."""
        stored, levels = stored_in(self.reading, column.name), list(map(str, column.levels))
        spellings = [*levels, *(str(cell) for cell, _ in stored.spellings)]
        spellings += [f"{level}.0" for level in column.levels if type(level) is int]
        if column.is_set:
            cases = (str.lower, str.upper, str.title)
            spellings += [case(word) for word in (*levels, *_TRUTHS) for case in cases]
        found = zip(spellings, codes_of(column, spellings), strict=True)
        codes = dict.fromkeys(map(str, ("", *self.habits.missing, *stored.gaps)), 0)
        codes |= {spelling: code for spelling, code in found if code != column.unseen_code}
        if codes[""] and column.has_missing:
            raise HornbeamError(
                f"Column {quote(column.name)} has both empty text and missing cells, which are one to ONNX. "
                "Replace one by the other, and fit again."
            )
        if codes[""]:
            notify(f"In column {quote(column.name)}, empty text is a level, so it cannot also mean missing.")
        return self.inputs[column.name].looked_up(codes, column.unseen_code)

    def _derived(self, feature: Derived) -> Tensor:
        first, *others = (self.encoded(operand.name) for operand in feature.operands)
        if feature.operation in DATE_PARTS:
            return _date_part(feature, first)
        if feature.ranks_levels:
            return first.pick_from(feature.scores)
        if feature.operation == "pair_score":
            keys = first * (feature.operands[1].unseen_code + 1) + others[0]
            return keys.looked_up(dict(zip(feature.keys.tolist(), feature.scores, strict=True)), 0.0)
        values = first.then(OPERATORS[feature.operation], *others)
        return values.is_within(math.inf).choose(values, math.nan)


def _date_part(feature: Derived, moments: Tensor) -> Tensor:
    """A moment's place in the day, the week or the year picks the part from a table."""
    is_known = moments.is_within(FARTHEST_DAY * SECONDS_PER_DAY)
    seconds = is_known.choose(moments, 0.0).then("Floor").cast(np.int64) % (DAYS_PER_ERA * SECONDS_PER_DAY)
    if feature.operation == "hour":
        places, cycle = seconds // SECONDS_PER_HOUR % 24, np.arange(24) * SECONDS_PER_HOUR
    elif feature.operation == "weekday":
        places, cycle = seconds // SECONDS_PER_DAY % 7, np.arange(7) * SECONDS_PER_DAY
    else:
        days = (seconds // SECONDS_PER_DAY + ERA_DAY_OF_1970) % DAYS_PER_ERA
        years = (days - days // 1460 + days // 36_524 - days // (DAYS_PER_ERA - 1)) // 365
        places = days - (years * 365 + years // 4 - years // 100)
        cycle = (MARCH_BEFORE_A_LEAP_DAY + np.arange(366)) * SECONDS_PER_DAY
    parts = feature.compute(np.append(cycle, math.nan))
    return is_known.choose(places, len(cycle)).pick_from(parts)


def _as_decimals(values: Tensor) -> Tensor:
    scales: Tensor | float = 1.0
    for scale in SCALES[1:]:
        scales = values.is_within(SINGLE_DIGITS / scale).choose(scale, scales)
    decimals = (values * scales).then("Round") / scales
    return decimals.cast(np.float32).cast(np.float64).then("Equal", values).choose(decimals, values)
