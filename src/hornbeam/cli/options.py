"""Options that several commands share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from . import BROKEN_PIPE
from .outputs import check_report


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
            check_report(output.report, arguments)
        try:
            command(**arguments, **grouped)
        except BrokenPipeError:  # Typer would turn it into status 1
            raise Exit(BROKEN_PIPE) from None

    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in parameters])
    run.__signature__ = signature  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run


def given(*groups: Any, **values: Any) -> dict[str, Any]:
    """The options that the user set."""
    merged = {name: value for group in groups for name, value in vars(group).items()} | values
    return {name: value for name, value in merged.items() if value is not None}
