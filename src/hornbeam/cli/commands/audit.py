"""`hornbeam audit`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ...support.errors import HornbeamError
from ..options import Data, Output, Reading, Target, given
from ..terminal import show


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
    categorical: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Take a group column's numbers as codes, and not in bands. Repeatable."),
    ] = None,
    drop: Annotated[
        list[str] | None, Option(metavar="COL", help="Do not read this column. Repeatable.")
    ] = None,
    only: Annotated[
        list[str] | None, Option(metavar="COL", help="Look for proxies only among these. Repeatable.")
    ] = None,
) -> None:
    """Compare groups' errors, for a score column or a saved model."""
    from ...jobs.audit import audit_model, audit_score
    from ...model.storage import load_model
    from ...tables.reading.options import ReadOptions

    options = ReadOptions(**given(reading, drop=drop, only=only, categorical=categorical))
    if score is not None and model is None:
        result = audit_score(data, target, group, score, threshold, positive, reference, options)
    elif model is not None and score is None:
        result = audit_model(data, target, group, load_model(model), threshold, positive, reference, options)
    else:
        raise HornbeamError("Pass either --score (with --threshold, if it is not a decision) or --model.")
    show(result, output)
