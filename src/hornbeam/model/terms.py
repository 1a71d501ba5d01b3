"""An additive model's terms: one small table for each column, and for a few pairs."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import product
from typing import Any

import numpy as np

from .condition import Condition
from .derived import Derived
from .schema import Schema


@dataclass(frozen=True)
class Axis:
    """Which entry of a table each cell of one feature has. A number's entries are its ranges, rising."""

    feature: int
    missing: int  # the entry of a missing cell; for a number, it may be one beyond the ranges
    cuts: tuple[float, ...] = ()  # a number's: each range but the last ends with its cut
    of_level: tuple[int, ...] = ()  # a category's: the entry of each level, and last that of an unseen one

    @property
    def size(self) -> int:
        return max(self.missing, len(self.cuts), *self.of_level) + 1

    def entries(self, block: np.ndarray) -> np.ndarray:
        """For encoded rows with their derived features."""
        return self.entries_of(block[:, self.feature])

    def entries_of(self, cells: np.ndarray) -> np.ndarray:
        if self.of_level:
            return np.array([self.missing, *self.of_level]).take(cells.astype(np.intp))
        return np.where(np.isnan(cells), self.missing, np.searchsorted(self.cuts, cells))

    def conditions(self, schema: Schema) -> list[Condition]:
        """What leads to each entry. Ranges of a level score are said as their levels."""
        column, entries = schema.features[self.feature], range(self.size)
        of_code = np.array([self.missing, *self.of_level])
        if isinstance(column, Derived) and column.ranks_levels:
            of_code, column = self.entries_of(column.scores), column.operands[0]
        if column.kind == "category":
            codes = (frozenset(np.flatnonzero(of_code == entry).tolist()) for entry in entries)
            return [Condition(column, codes=own - {0}, missing=0 in own) for own in codes]
        lows, highs = (None, *self.cuts, math.inf), (*self.cuts, None, None)
        return [Condition(column, lows[at], highs[at], missing=at == self.missing) for at in entries]

    def shown(self, schema: Schema) -> int:
        """The feature that people are told of: its own, or the category behind a level score."""
        column = schema.features[self.feature]
        return self.source(schema) if isinstance(column, Derived) and column.ranks_levels else self.feature

    def name(self, schema: Schema) -> str:
        return schema.features[self.shown(schema)].name

    def source(self, schema: Schema) -> int:
        """The place of the user's column that it reads."""
        beyond = self.feature - len(schema.columns)
        return self.feature if beyond < 0 else schema.sources[beyond][0]


@dataclass(frozen=True, eq=False)
class Term:
    """Its cells are all combinations of its axes' entries, the last axis running fastest."""

    axes: tuple[Axis, ...]
    values: np.ndarray  # (cells, outputs): what each adds to the score
    errors: np.ndarray  # the same shape: half the width of the band
    rows: np.ndarray  # int64 (cells,): in training
    weights: np.ndarray  # (cells,)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.size for axis in self.axes)

    @property
    def mean(self) -> np.ndarray:
        return np.average(self.values, axis=0, weights=self.weights)

    @property
    def strength(self) -> float:
        """How far it moves a training row's score from the average, on average."""
        return float(np.average(np.abs(self.values - self.mean), axis=0, weights=self.weights).mean())

    def cells(self, block: np.ndarray) -> np.ndarray:
        return np.ravel_multi_index([axis.entries(block) for axis in self.axes], self.shape)

    def name(self, schema: Schema) -> str:
        return " & ".join(axis.name(schema) for axis in self.axes)

    def conditions(self, schema: Schema) -> list[tuple[Condition, ...]]:
        """For each cell."""
        return list(product(*(axis.conditions(schema) for axis in self.axes)))

    def to_dict(self) -> dict[str, Any]:
        arrays = {name: getattr(self, name).tolist() for name in ("values", "errors", "rows", "weights")}
        return {"axes": list(map(asdict, self.axes))} | arrays

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Term":
        axes = (
            Axis(each["feature"], each["missing"], tuple(each["cuts"]), tuple(each["of_level"]))
            for each in saved["axes"]
        )
        values, errors, weights = (np.array(saved[name], float) for name in ("values", "errors", "weights"))
        return cls(tuple(axes), values, errors, np.array(saved["rows"], np.int64), weights)


def column_shares(terms: Sequence[Term], schema: Schema) -> np.ndarray:
    """(terms, the user's columns): a curve is all its column's, and a pair is halved."""
    shares = np.zeros((len(terms), len(schema.columns)))
    for own, term in zip(shares, terms, strict=True):
        np.add.at(own, [axis.source(schema) for axis in term.axes], 1 / len(term.axes))
    return shares


def importances_of(terms: Sequence[Term], schema: Schema) -> np.ndarray:
    strengths = np.array([term.strength for term in terms]) @ column_shares(terms, schema)
    return strengths / (strengths.sum() or 1.0)


@dataclass(frozen=True, eq=False)
class Draft:
    """A scorecard in log-odds, before it is scaled to points."""

    terms: tuple[Term, ...]
    base: float
    auc: float | None  # held out


@dataclass(frozen=True)
class Scale:
    """More points make the positive class less likely."""

    points_to_double: float = 20  # the odds against it
    base_points: float = 600  # where those odds are `base_odds` to 1
    base_odds: float = 50

    @property
    def points_per_log_odds(self) -> float:
        return self.points_to_double / math.log(2)

    def points(self, log_odds: Any) -> Any:
        """From the log-odds of the positive class."""
        return self.base_points - (log_odds + math.log(self.base_odds)) * self.points_per_log_odds

    def log_odds(self, points: Any) -> Any:
        return (self.base_points - points) / self.points_per_log_odds - math.log(self.base_odds)


@dataclass(frozen=True, eq=False)
class Additive:
    """What an additive model or a scorecard holds beside its trees, which say the same as its terms."""

    terms: tuple[Term, ...]
    drafts: tuple[Draft, ...] = ()  # for two classes: the scorecards of one column, of two, and so on
    full_auc: float | None = None  # held out, of the model that those were drawn from
    scale: Scale | None = None  # a scorecard's
    auc: float | None = None  # a scorecard's

    def to_dict(self) -> dict[str, Any]:
        return {
            "terms": [term.to_dict() for term in self.terms],
            "drafts": [
                {"terms": [term.to_dict() for term in draft.terms], "base": draft.base, "auc": draft.auc}
                for draft in self.drafts
            ],
            "full_auc": self.full_auc,
            "scale": self.scale and asdict(self.scale),
            "auc": self.auc,
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Additive":
        drafts = (
            Draft(tuple(map(Term.from_dict, each["terms"])), each["base"], each["auc"])
            for each in saved["drafts"]
        )
        terms, scale = tuple(map(Term.from_dict, saved["terms"])), saved["scale"] and Scale(**saved["scale"])
        return cls(terms, tuple(drafts), saved["full_auc"], scale, saved["auc"])
