"""What drives a model, as `fit` and `evaluate` both report it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..explain.dependence import Dependence, main_dependences
from ..explain.importance import Importances
from ..explain.scorecard import scorecard_sheet
from ..explain.shapes import shapes_of
from ..model.fitted import Model
from ..support.description import Block, Charts, View
from ..support.threads import thread_count


@dataclass(frozen=True)
class Drivers:
    model: Model
    sample: np.ndarray  # encoded rows
    importances: Importances

    def dependences(self) -> list[Dependence]:
        """They take time, so only a page asks for them."""
        return main_dependences(self.model, self.sample, self.importances, thread_count())

    def describe(self) -> Iterator[Block]:
        yield from self.importances.describe()
        if self.model.method == "scorecard":
            yield from scorecard_sheet(self.model).beside_metrics()
        elif self.model.additive:
            yield from shapes_of(self.model).drawings()
        elif any(each.importance > 0 for each in self.importances.columns):
            yield View("dependences", self.model.target)
            yield Charts(self)
        if self.model.method == "tree":
            yield View("tree", {"model": self.model})
