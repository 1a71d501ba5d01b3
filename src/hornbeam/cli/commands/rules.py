"""`hornbeam rules`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from ..options import Columns, Data, Keep, Output, Reading, Seed, SplitBy, Target, given
from ..outputs import check_model_output
from ..terminal import show


def rules(
    data: Data,
    target: Target,
    columns: Columns,
    reading: Reading,
    output: Output,
    out: Annotated[
        Path | None,
        Option("-o", "--output", metavar="MODEL", help="Save the list, for predict, evaluate and export."),
    ] = None,
    max_rules: Annotated[
        int, Option(min=1, max=200, metavar="N", help="The most rules, or leaves with --tree.")
    ] = 8,
    max_conditions: Annotated[
        int, Option(min=1, max=8, metavar="N", help="The most conditions in a rule.")
    ] = 3,
    min_rows: Annotated[
        int | None, Option(min=1, metavar="N", help="The fewest held-out rows that a rule may cover.")
    ] = None,
    tree: Annotated[bool, Option("--tree", help="Show one small tree, and its leaves as rules.")] = False,
    leaves: Annotated[
        Literal["constant", "linear"], Option(help="With --tree: linear leaves print a formula.")
    ] = "constant",
    split_by: SplitBy = None,
    keep: Keep = None,
    seed: Seed = 0,
) -> None:
    """Find a few short rules, and confirm them on held-out rows."""
    from ...rules.finding import find_rules
    from ...support.errors import quote
    from ...support.progress import notify

    check_model_output(out, data)
    options = given(
        columns,
        reading,
        max_rules=max_rules,
        max_conditions=max_conditions,
        min_rows=min_rows,
        split_by=split_by,
        keep=keep,
    )
    found = find_rules(data, target, tree=tree, leaves=leaves, seed=seed, **options)
    if out:
        found.save(out)
        notify(f"Saved the rules to {quote(out)}.")
    show(found, output)
