"""Where the parts are. Here they are batches, read in turn by this process."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Protocol, Self, TypeVar

from ...model.fitted import Model
from ...support.threads import ahead
from ..boosting.booster import Booster
from ..trees.forest import ForestOptions, grow_forest
from .codebook import Codebook, Coded, HeldOut, join_held_out

Result = TypeVar("Result")


class CodedParts(Protocol):
    aside: HeldOut

    def booster(self, seed: int) -> Booster: ...

    def forest(self, options: ForestOptions, seed: int) -> Model: ...


class Parts(Protocol):
    def converted(self, convert: Callable[[Any], Any]) -> Self:
        """The same parts, each as `convert` returns it."""

    def reduce(self, work: Callable[[int, Any], Result], merge: Callable[[Result, Result], Result]) -> Result:
        """Call `work(number, part)` where each part is, and merge neighbouring results into one."""

    def coded(self, book: Codebook) -> CodedParts: ...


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

    def coded(self, book: Codebook) -> CodedParts:
        return CodedBatches(self, book)


class CodedBatches:
    def __init__(self, batches: Batches, book: Codebook) -> None:
        asides, self.threads = [], batches.threads

        def training() -> Iterator[Coded]:
            for coded, aside in batches.results(book.code):
                asides.append(aside)
                yield coded

        self.table, self.outcome = book.assemble(training(), book.layout.training_rows, self.threads)
        self.aside = join_held_out(asides)

    def booster(self, seed: int) -> Booster:
        return Booster(self.table, self.outcome, seed, self.threads)

    def forest(self, options: ForestOptions, seed: int) -> Model:
        return grow_forest(self.table, self.outcome, options, seed, self.threads).model
