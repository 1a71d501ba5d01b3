"""Where a table's parts are. Here they are batches, read in turn by this process; `cluster` has the other place."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Protocol, Self, TypeVar

from ..model.fitted import Model
from ..support.threads import ahead
from .binning.parts import Coded, HeldOut, PartCoder
from .boosting.booster import Booster
from .boosting.executor import LocalRows
from .boosting.given_rows import GivenRows
from .boosting.options import BoostingOptions
from .trees.forest import ForestOptions, grow_forest

Result = TypeVar("Result")


class CodedParts(Protocol):
    held_out: HeldOut

    def boost(self, options: BoostingOptions, seed: int, validation: GivenRows | None) -> Model: ...

    def forest(self, options: ForestOptions, seed: int) -> Model: ...


class Parts(Protocol):
    def converted(self, convert: Callable[[Any], Any]) -> Self:
        """The same parts, each as `convert` returns it."""

    def reduce(self, work: Callable[[int, Any], Result], merge: Callable[[Result, Result], Result]) -> Result:
        """Call `work(number, part)` where each part is, and merge neighbouring results into one."""

    def coded(self, coder: PartCoder) -> CodedParts: ...

    def release(self) -> None:
        """The parts will not be read again."""


@dataclass(frozen=True)
class Batches:
    read: Callable[[], Iterable[Any]]
    threads: int

    def converted(self, convert: Callable[[Any], Any]) -> Self:
        return replace(self, read=lambda: map(convert, self.read()))

    def results(self, work: Callable[[int, Any], Result]) -> Iterator[Result]:
        return ahead(lambda numbered: work(*numbered), enumerate(self.read()), self.threads)

    def reduce(self, work: Callable[[int, Any], Result], merge: Callable[[Result, Result], Result]) -> Result:
        return reduce(merge, self.results(work))

    def coded(self, coder: PartCoder) -> CodedParts:
        return CodedBatches(self, coder)

    def release(self) -> None:
        """No batch is kept."""


class CodedBatches:
    def __init__(self, batches: Batches, coder: PartCoder) -> None:
        held_out, self.threads = [], batches.threads

        def training() -> Iterator[Coded]:
            for coded, others in batches.results(coder.code):
                held_out.append(others)
                yield coded

        self.table, self.outcome = coder.assemble(training(), coder.rows.training_rows, self.threads)
        self.held_out = HeldOut.joined(held_out)

    def boost(self, options: BoostingOptions, seed: int, validation: GivenRows | None) -> Model:
        return Booster(LocalRows(self.table, self.outcome, self.threads), seed).fit(options, validation)

    def forest(self, options: ForestOptions, seed: int) -> Model:
        return grow_forest(self.table, self.outcome, options, seed, self.threads).model
