"""`hornbeam evaluate`."""

from typing import Annotated

from typer import Option

from ..options import Data, ModelFile, Output, Reading, given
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
    threshold: Annotated[
        float | None,
        Option(metavar="T", help="Decide positive from this probability, whatever the model's threshold."),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COL", help="Also measure each period, band or group of this column.")
    ] = None,
    weight: Annotated[
        str | None, Option(metavar="COL", help="How much each row counts. By default, as in the fit.")
    ] = None,
    categorical: Annotated[
        list[str] | None, Option(metavar="COL", help="Take the numbers of --by as codes, and not in bands.")
    ] = None,
) -> None:
    """Measure a saved model on a table whose outcomes are known."""
    from ...jobs.evaluate import evaluate

    options = given(
        reading,
        target=target,
        positive=positive,
        threshold=threshold,
        by=by,
        weight=weight,
        categorical=categorical,
    )
    show(evaluate(model, data, **options), output)
