"""`hornbeam explain`."""

from typing import Annotated

from typer import Option

from ..options import Data, ModelFile, Output, Reading, given
from ..terminal import show


def explain(
    model: ModelFile,
    data: Data,
    row: Annotated[
        int,
        Option(
            min=1,
            metavar="N",
            help="The row to explain. The first below the header is 1.",
            show_default=False,
        ),
    ],
    reading: Reading,
    output: Output,
) -> None:
    """Say why one row gets its prediction."""
    from ...jobs.predict import explain_row
    from ...model.storage import load_model
    from ...tables.reading.options import ReadOptions

    show(explain_row(load_model(model), data, ReadOptions(**given(reading)), row), output)
