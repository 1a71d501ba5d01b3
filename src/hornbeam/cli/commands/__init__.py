"""The commands. Each imports what it needs when it runs, so that help and mistakes are quick."""

from typing import Annotated

import typer
from typer import Option

from ..options import with_groups
from .audit import audit
from .check import check
from .compare import compare
from .evaluate import evaluate
from .explain import explain
from .export import export
from .fit import fit
from .forecast import forecast
from .predict import predict
from .rules import rules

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
