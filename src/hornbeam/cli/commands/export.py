"""`hornbeam export`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from ..options import (
    ModelFile,
    check_output,
)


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
    from ...explain.scorecard import scorecard_sheet
    from ...export.as_json import to_json
    from ...export.as_sql import to_sql
    from ...export.as_text import to_dot, to_text
    from ...jobs.saved_rules import rules_in
    from ...model.scorecard import as_scorecard
    from ...model.storage import load_model
    from ...support.errors import HornbeamError
    from ...support.files import replacing

    check_output(out, model)
    rules = rules_in(model)
    if format == "onnx":
        if rules:
            raise HornbeamError("A list of rules cannot be written as ONNX. Use --format sql.")
        if out is None:
            raise HornbeamError("ONNX is not text, so it is not printed. Pass -o FILE.")
        from ...export.as_onnx import save_onnx

        save_onnx(load_model(model), out)
        return
    if rules and format != "scorecard":
        text = rules.export(format, table, dialect)
    else:
        loaded = load_model(model)
        if format == "scorecard" or (format == "text" and loaded.method == "scorecard"):
            sheet = scorecard_sheet(as_scorecard(loaded))
            text = sheet.to_html() if out and out.suffix.lower() == ".html" else str(sheet)
        else:
            writers = {"json": to_json, "dot": to_dot, "text": to_text}
            text = to_sql(loaded, table, dialect) if format == "sql" else writers[format](loaded)
    with replacing(out or "-") as file:  # in UTF-8, whatever the terminal's encoding
        file.write(f"{text}\n".encode())
