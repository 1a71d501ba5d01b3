"""`hornbeam evaluate`."""

from typing import Annotated

from typer import Option

from ..options import (
    Data,
    ModelFile,
    Output,
    Reading,
    given,
)
from ..terminal import show


def evaluate(
    model: ModelFile,
    data: Data,
    reading: Reading,
    output: Output,
    target: Annotated[
        str | None, Option(metavar="COL", help="The column of outcomes, if it has another name here.")
    ] = None,
    positive: Annotated[str | None, Option(metavar="VALUE", help="The class to speak of.")] = None,
) -> None:
    """Measure a saved model on a table whose outcomes are known."""
    from ...jobs.evaluate import evaluate

    show(evaluate(model, data, **given(reading, target=target, positive=positive)), output)
