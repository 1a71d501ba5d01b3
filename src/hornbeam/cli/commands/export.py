"""`hornbeam export`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from ..options import ModelFile
from ..outputs import check_output


def export(
    model: ModelFile,
    format: Annotated[
        Literal["json", "sql", "onnx", "dot", "text", "scorecard"], Option(help="What to write.")
    ] = "text",
    table: Annotated[str, Option(metavar="NAME", help="The table that the SQL reads.")] = "data",
    dialect: Annotated[
        Literal["postgresql", "sqlite", "duckdb"], Option(help="The database that runs the SQL.")
    ] = "postgresql",
    out: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="Where to write. By default it is printed."),
    ] = None,
) -> None:
    """Write a saved model as JSON, SQL, ONNX, Graphviz DOT or text, or an additive one as a scorecard."""
    from ...jobs.export import export_model

    check_output(out, model)
    export_model(model, format, table, dialect, out)
