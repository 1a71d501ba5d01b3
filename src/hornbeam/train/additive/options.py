"""The parameters of additive models and scorecards."""

from dataclasses import dataclass, field
from typing import Any

from ...model.scorecard import CARD_COLUMNS, CARD_RANGES, check_scale
from ...model.terms import Scale
from ...support.checks import check, is_whole, is_word
from ...support.errors import HornbeamError
from ...support.interface import worded
from ..binning.bins import BYTE_VALUES
from ..boosting.options import BoostingOptions
from ..options import AUTO


@dataclass(frozen=True)
class AdditiveOptions(BoostingOptions):
    """Boosting's, of which the loss, the rounds, the rate, the leaves' size and the constraints apply."""

    interactions: Any = AUTO  # the most pairs
    max_columns: int = CARD_COLUMNS  # of a scorecard
    max_ranges: int = CARD_RANGES

    def __post_init__(self) -> None:
        super().__post_init__()
        pairs = self.interactions
        check(
            "interactions",
            pairs,
            is_word(pairs, AUTO) or is_whole(pairs, 0),
            '"auto" or a whole number from 0',
        )
        check("max_columns", self.max_columns, is_whole(self.max_columns, 1), "a whole number from 1")
        check("max_ranges", self.max_ranges, is_whole(self.max_ranges, 2), "a whole number from 2")
        if self.is_customised:
            raise HornbeamError("An additive model takes a loss by its name, and no custom one.")
        if self.max_depth != AUTO or self.leaves != "constant":
            raise HornbeamError(
                "An additive model is made of tables, so it has no depth and no linear leaves. "
                f"Leave the option out, or {worded(command='pass --model boosting', python='fit gradient boosting')}."
            )

    def stops_early(self, rows: int, has_validation: bool = False) -> bool:
        return True

    def bins(self, rows: int) -> int:
        return BYTE_VALUES if self.max_bins == AUTO else int(self.max_bins)


@dataclass(frozen=True)
class ScorecardOptions(AdditiveOptions):
    scale: Scale = field(default_factory=Scale)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_scale(self.scale)
