"""`hornbeam predict`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ..options import (
    Data,
    ModelFile,
    Reading,
    check_output,
    given,
)


def predict(
    model: ModelFile,
    data: Data,
    reading: Reading,
    out: Annotated[
        Path | None,
        Option(
            "-o",
            "--output",
            metavar="FILE",
            help="A .csv, .tsv or .parquet file. By default, CSV is printed.",
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Carry only this column through, such as an ID. Repeatable."),
    ] = None,
    interval: Annotated[
        float | None,
        Option(
            metavar="LEVEL",
            help="Add bounds that hold this share of rows, such as 0.9. For regression forests.",
        ),
    ] = None,
) -> None:
    """Add a model's predictions to every row of a table, in order."""
    from ...jobs.predict import predict_table
    from ...model.storage import load_model
    from ...tables.reading.options import ReadOptions
    from ...tables.writing import write_table

    check_output(out, data, model)
    batches = predict_table(load_model(model), data, ReadOptions(**given(reading)), keep, interval)
    write_table(batches, out and str(out))
