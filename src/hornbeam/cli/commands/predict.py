"""`hornbeam predict`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ...support.errors import HornbeamError
from ..options import Data, ModelFile, Reading, given
from ..outputs import check_output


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
            help="Add bounds that hold this share of rows, such as 0.9.",
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(metavar="T", help="Decide positive from this probability, whatever the model's threshold."),
    ] = None,
    top: Annotated[
        str | None,
        Option(metavar="N", help="Decide positive for exactly the N likeliest rows, or a share such as 10%."),
    ] = None,
    ranked: Annotated[
        bool, Option("--ranked", help="Write only the rows that are decided positive, the likeliest first.")
    ] = False,
    reasons: Annotated[
        int | None,
        Option(min=1, metavar="K", help="Add the K columns that pushed each row's prediction most."),
    ] = None,
) -> None:
    """Add a model's predictions to every row of a table, in order."""
    from ...jobs.overrides import with_threshold
    from ...jobs.predict import Wanted, predict_table
    from ...jobs.saved_rules import rules_in
    from ...metrics.ranking import Budget
    from ...model.storage import load_model
    from ...tables.reading.options import ReadOptions
    from ...tables.writing import write_table

    check_output(out, data, model)
    if rules := rules_in(
        model, interval=interval, reasons=reasons, threshold=threshold, top=top, ranked=ranked
    ):
        write_table(rules.labelled(data, ReadOptions(**given(reading)), keep), out and str(out))
        return
    if threshold is not None and top is not None:
        raise HornbeamError("--threshold and --top each say which rows are positive. Pass one of them.")
    wanted = Wanted(keep, interval, reasons or 0, None if top is None else Budget.parse(top), ranked)
    batches = predict_table(
        with_threshold(load_model(model), threshold), data, ReadOptions(**given(reading)), wanted
    )
    write_table(batches, out and str(out))
