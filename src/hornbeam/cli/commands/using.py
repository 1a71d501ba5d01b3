"""Commands that use a saved model."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from ...errors import HornbeamError
from ..options import Data, ModelFile, Output, Reading, Target, check_output, given
from ..terminal import show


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
    from ...model.storage import load_model
    from ...modelling.applying import predict_table
    from ...tables.reading.options import ReadOptions
    from ...tables.writing import write_table

    check_output(out, data, model)
    batches = predict_table(load_model(model), data, ReadOptions(**given(reading)), keep, interval)
    write_table(batches, out and str(out))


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
    from ...modelling.evaluating import evaluate

    show(evaluate(model, data, **given(reading, target=target, positive=positive)), output)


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
    from ...model.storage import load_model
    from ...modelling.applying import explain_row
    from ...tables.reading.options import ReadOptions

    show(explain_row(load_model(model), data, ReadOptions(**given(reading)), row), output)


def audit(
    data: Data,
    target: Target,
    group: Annotated[
        list[str],
        Option(metavar="COL", help="The column of groups. Repeat it to cross several.", show_default=False),
    ],
    reading: Reading,
    output: Output,
    score: Annotated[
        str | None, Option(metavar="COL", help="A column of scores, decisions or numeric predictions.")
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="T", help="Decide positive where the score is at least this.")
    ] = None,
    model: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="A saved model, in place of --score.")
    ] = None,
    positive: Annotated[str | None, Option(metavar="VALUE", help="The class to speak of.")] = None,
    reference: Annotated[
        str | None, Option(metavar="GROUP", help="The group to compare with. The largest by default.")
    ] = None,
    drop: Annotated[
        list[str] | None, Option(metavar="COL", help="Do not read this column. Repeatable.")
    ] = None,
    only: Annotated[
        list[str] | None, Option(metavar="COL", help="Look for proxies only among these. Repeatable.")
    ] = None,
) -> None:
    """Compare groups' errors, for a score column or a saved model."""
    from ...model.storage import load_model
    from ...modelling.auditing import audit_model, audit_score
    from ...tables.reading.options import ReadOptions

    options = ReadOptions(**given(reading, drop=drop, only=only))
    if score is not None and model is None:
        result = audit_score(data, target, group, score, threshold, positive, reference, options)
    elif model is not None and score is None:
        result = audit_model(data, target, group, load_model(model), threshold, positive, reference, options)
    else:
        raise HornbeamError("Pass either --score (with --threshold, if it is not a decision) or --model.")
    show(result, output)


def export(
    model: ModelFile,
    format: Annotated[Literal["json", "sql", "dot", "text"], Option(help="What to write.")] = "text",
    table: Annotated[str, Option(metavar="NAME", help="The table that the SQL reads.")] = "data",
    dialect: Annotated[
        Literal["postgresql", "sqlite", "duckdb"], Option(help="The database that runs the SQL.")
    ] = "postgresql",
    out: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="Where to write. By default it is printed."),
    ] = None,
) -> None:
    """Write a saved model as JSON, SQL, Graphviz DOT or text."""
    from ...atomic import replacing
    from ...export.as_json import to_json
    from ...export.as_sql import to_sql
    from ...export.as_text import to_dot, to_text
    from ...model.storage import load_model

    check_output(out, model)
    loaded = load_model(model)
    writers = {"json": to_json, "dot": to_dot, "text": to_text}
    text = to_sql(loaded, table, dialect) if format == "sql" else writers[format](loaded)
    if out is None or str(out) == "-":
        print(text)
    else:
        with replacing(out) as file:
            file.write(f"{text}\n".encode())
