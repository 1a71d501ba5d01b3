"""Writing a saved model, or a saved list of rules, in another format."""

from pathlib import Path

from ..explain.scorecard import scorecard_sheet
from ..export.as_json import to_json
from ..export.as_sql import to_sql
from ..export.as_text import to_dot, to_text
from ..model.fitted import Model
from ..model.scorecard import as_scorecard
from ..model.storage import load_model
from ..rules.saving import load_segments
from ..rules.segments import Segments
from ..support.errors import HornbeamError, listing
from ..support.files import replacing
from ..support.interface import option


def export_model(path: Path, format: str, table: str, dialect: str, out: Path | None) -> None:
    """Without `out`, it is printed."""
    if rules := load_segments(path):
        _write(_rules_as(format, rules, table, dialect), out)
    elif format != "onnx":
        as_page = out is not None and out.suffix.lower() == ".html"
        _write(_model_as(format, load_model(path), table, dialect, as_page), out)
    elif out is None:
        raise HornbeamError("ONNX is not text, so it is not printed. Pass -o FILE.")
    else:
        from ..export.as_onnx import save_onnx

        save_onnx(load_model(path), out)


def _rules_as(format: str, rules: Segments, table: str, dialect: str) -> str:
    writers = {"sql": lambda: rules.to_sql(table, dialect), "json": rules.to_json, "text": rules.to_text}
    if format not in writers:
        raise HornbeamError(
            f"A list of rules has no {format} form. Pass one of {listing(writers)} as {option('format')}."
        )
    return writers[format]()


def _model_as(format: str, model: Model, table: str, dialect: str, as_page: bool) -> str:
    if format == "scorecard":
        sheet = scorecard_sheet(as_scorecard(model))
        return sheet.to_html() if as_page else str(sheet)
    if format == "sql":
        return to_sql(model, table, dialect)
    return {"json": to_json, "dot": to_dot, "text": to_text}[format](model)


def _write(text: str, out: Path | None) -> None:
    with replacing(out or "-") as file:  # in UTF-8, whatever the terminal's encoding
        file.write(f"{text}\n".encode())
