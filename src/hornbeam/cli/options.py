"""Options that several commands share."""

import dataclasses
import functools
import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from ..support.errors import HornbeamError, quote, require_extra
from ..support.files import is_standard_output
from . import BROKEN_PIPE

SAVING_COMMANDS = ("fit", "rules")
"""Their -o is a model."""


def _option(panel: str, *names: str, **settings: Any) -> Any:
    return Option(*names, rich_help_panel=panel, show_default=False, **settings)


_reading = functools.partial(_option, "Reading the data")
_columns = functools.partial(_option, "Choosing columns")
_output = functools.partial(_option, "Output")

Data = Annotated[
    str,
    Argument(
        help="A file, a folder of Parquet files, - for standard input, or a database URL.", show_default=False
    ),
]
ModelFile = Annotated[
    Path, Argument(help="A model saved by `hornbeam fit` or `hornbeam rules`.", show_default=False)
]
Target = Annotated[str, Option(metavar="COL", help="The column to predict.", show_default=False)]
Seed = Annotated[int, Option(min=0, help="Change it to see how much a result owes to chance.")]
SplitBy = Annotated[
    str | None,
    Option(
        metavar="COL",
        help="Hold out this column's latest dates, or whole groups of it; none for random rows.",
    ),
]
Keep = Annotated[
    list[str] | None,
    _columns(metavar="COL", help="Use a column even if it looks like an ID or a leak. Repeatable."),
]


@dataclass
class Reading:
    table: Annotated[str | None, _reading(metavar="NAME", help="A table in a database.")] = None
    query: Annotated[str | None, _reading(metavar="SQL", help="A SELECT to run, read-only.")] = None
    sheet: Annotated[
        str | None,
        _reading(metavar="NAME", help="A sheet's name, or its number from 1."),
    ] = None
    encoding: Annotated[
        str | None, _reading(metavar="NAME", help="A text file's encoding, such as windows-1250.")
    ] = None
    separator: Annotated[
        str | None, _reading(metavar="CHAR", help='What separates cells, such as ";" or tab.')
    ] = None
    decimal: Annotated[str | None, _reading(metavar="CHAR", help='The decimal mark: "." or ",".')] = None
    date_order: Annotated[str | None, _reading(metavar="ORDER", help="dmy, mdy or ymd.")] = None
    header: Annotated[
        bool | None, _reading("--header/--no-header", help="Whether the first row holds names.")
    ] = None
    header_rows: Annotated[
        int | None, _reading(metavar="N", min=1, help="How many rows the header takes up.")
    ] = None
    skip_rows: Annotated[
        int | None, _reading(metavar="N", min=0, help="How many rows lie above the table.")
    ] = None
    missing: Annotated[
        list[str] | None,
        _reading(metavar="TEXT", help="A cell that means missing, such as -999. Repeatable."),
    ] = None


@dataclass
class Columns:
    drop: Annotated[list[str] | None, _columns(metavar="COL", help="Leave a column out. Repeatable.")] = None
    only: Annotated[
        list[str] | None,
        _columns(metavar="COL", help="Use only these columns. Repeatable."),
    ] = None
    categorical: Annotated[
        list[str] | None, _columns(metavar="COL", help="Treat a column's numbers as levels. Repeatable.")
    ] = None
    positive: Annotated[
        str | None, Option(metavar="VALUE", help="The class to speak of, against all others.")
    ] = None
    task: Annotated[
        str | None, Option(metavar="TASK", help="classification or regression, if the target leaves it open.")
    ] = None


@dataclass
class Output:
    json: Annotated[bool, _output("--json", help="Print the result as JSON, and nothing else.")] = False
    report: Annotated[
        Path | None, _output(metavar="FILE.html", help="Also write the result as one page.")
    ] = None


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options as one parameter."""
    own = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {
        each.name: each.annotation for each in own if dataclasses.is_dataclass(each.annotation)
    }
    parameters = [each for each in own if each.name not in groups]
    parameters += [each for group in groups.values() for each in inspect.signature(group).parameters.values()]

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        grouped = {
            name: group(**{field.name: arguments.pop(field.name) for field in dataclasses.fields(group)})
            for name, group in groups.items()
        }
        if (output := grouped.get("output")) and output.report:
            _check_report(output.report, arguments)
        if command.__name__ in SAVING_COMMANDS and is_standard_output(arguments.get("out")):
            raise HornbeamError("A model cannot go to standard output. Pass -o with a file's name.")
        try:
            command(**arguments, **grouped)
        except BrokenPipeError:  # Typer would turn it into status 1
            raise Exit(BROKEN_PIPE) from None

    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in parameters])
    run.__signature__ = signature  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def _check_report(report: Path, arguments: dict[str, Any]) -> None:
    model = arguments.get("model")  # for `fit`, it is a kind and not a file
    check_output(report, arguments.get("data"), model if isinstance(model, Path) else None)
    if arguments.get("out") and Path(arguments["out"]).resolve() == report.resolve():
        raise HornbeamError("--report and -o name the same file. Choose two names.")
    for module in ("jinja2", "vl_convert"):
        require_extra(module, "report", "Reports")


def given(*groups: Any, **values: Any) -> dict[str, Any]:
    """The options that the user set."""
    merged = {name: value for group in groups for name, value in vars(group).items()} | values
    return {name: value for name, value in merged.items() if value is not None}


def check_output(output: Path | None, *inputs: str | os.PathLike[str] | None) -> None:
    """Refuse, before any work, an output that cannot be written or that is an input."""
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
