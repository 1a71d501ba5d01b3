"""The commands. Each imports what it needs when it runs, so that help and mistakes are quick."""

from typing import Annotated

import typer
from typer import Option

from ..options import with_groups
from .discovering import check, compare, rules
from .fitting import fit, forecast
from .using import audit, evaluate, explain, export, predict

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"hornbeam {version('hornbeam')}")
        raise typer.Exit


@app.callback()
def hornbeam(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Decision trees, forests and rules that people can read and trust."""


for command in (check, rules, compare, fit, predict, evaluate, explain, audit, forecast, export):
    app.command()(with_groups(command))
