"""Refusing, before any work, an output that cannot be written or would destroy something."""

import os
from pathlib import Path
from typing import Any

from ..support.errors import HornbeamError, quote, require_extra
from ..support.files import is_standard_output


def check_output(output: Path | None, *inputs: str | os.PathLike[str] | None) -> None:
    if output is None or is_standard_output(output):
        return
    if output.is_dir():
        raise HornbeamError(f"Cannot write {quote(output)}: it is a folder.")
    if not output.resolve().parent.is_dir():
        raise HornbeamError(f"Cannot write {quote(output)}: its folder does not exist.")
    if not (output.exists() or os.access(output.resolve().parent, os.W_OK)):
        raise HornbeamError(f"Cannot write {quote(output)}: its folder is read-only.")
    from ..tables.reading.locations import is_read_from

    for source in filter(None, inputs):
        if is_read_from(output, source):
            raise HornbeamError(
                f"{quote(output)} is an input of this command, so it will not be overwritten. "
                "Choose another name."
            )


def check_model_output(output: Path | None, *inputs: str | os.PathLike[str] | None) -> None:
    if is_standard_output(output):
        raise HornbeamError("A model cannot go to standard output. Name a file.")
    check_output(output, *inputs)


def check_distinct(outputs: dict[str, Path | None]) -> None:
    """`outputs` are by their flags."""
    flags: dict[Path, str] = {}
    for flag, path in outputs.items():
        if path and (first := flags.setdefault(path.resolve(), flag)) != flag:
            raise HornbeamError(f"{first} and {flag} name the same file. Choose two names.")


def check_report(report: Path, arguments: dict[str, Any]) -> None:
    """`arguments` are the command's others."""
    model = arguments.get("model")  # for `fit`, it is a kind and not a file
    check_output(report, arguments.get("data"), model if isinstance(model, Path) else None)
    check_distinct({"--report": report, "-o": arguments.get("out"), "--save": arguments.get("save")})
    for module in ("jinja2", "vl_convert"):
        require_extra(module, "report", "Reports")
