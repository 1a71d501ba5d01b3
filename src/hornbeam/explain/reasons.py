"""For every row, the columns that pushed its prediction most, in words."""

import numpy as np
import polars as pl

from ..model.decision import decide
from ..model.fitted import Model
from ..model.reason_codes import CodedCard
from ..model.schema import Column
from ..predict.predictions import predict_outcome
from ..support.checks import check, is_whole
from ..support.progress import report
from .cells import decoded
from .contributions import contributions_to, spoken_outputs

VALUES_AT_ONCE = 2**22
"""SHAP values, which bounds the memory whatever the number of rows."""
MOST_REASONS = 100
NEGLIGIBLE = 1e-12
"""Of the largest contribution in a row. What is smaller is rounding error."""
WORDING = {
    "probability": ("", 100, " points"),
    "log-odds": ("the odds of ", 100, "%"),
    "logarithm": ("", 100, "%"),
    "prediction": ("", 1, ""),
}


def reasons(
    model: Model, matrix: np.ndarray, count: int, threads: int, decided: np.ndarray | None = None
) -> pl.DataFrame:
    """Columns `reason_1` and on: those for the row's class and then those against it, each by size.

    Null where no column is left that counts. `decided` holds the class numbers, by default the model's own.
    Thresholds by group give none without the groups, so the likeliest class then stands in.
    """
    check(
        "reasons", count, is_whole(count, 1) and count <= MOST_REASONS, f"a number from 1 to {MOST_REASONS}"
    )
    if model.method == "scorecard":
        return CodedCard(model).reason_table(matrix, count)
    step = max(VALUES_AT_ONCE // (matrix.shape[1] * max(len(model.target.classes), 1)), 1)
    blocks = [pl.DataFrame(schema={f"reason_{place + 1}": pl.String for place in range(count)})]
    for start in range(0, len(matrix), step):
        rows = slice(start, start + step)
        blocks.append(
            _of_block(model, matrix[rows], count, threads, None if decided is None else decided[rows])
        )
        report("Finding reasons", min(start + step, len(matrix)), len(matrix))
    return pl.concat(blocks, how="diagonal")


def _of_block(
    model: Model, matrix: np.ndarray, count: int, threads: int, decided: np.ndarray | None
) -> pl.DataFrame:
    target, rows = model.target, np.arange(len(matrix))
    outcome = predict_outcome(model, matrix, threads)
    spoken = spoken_outputs(target, outcome)
    values = contributions_to(model, matrix, spoken, threads)[1]
    sizes = np.abs(values)
    subjects = (
        pl.Series(list(map(str, target.classes))).gather(spoken) if target.classes else pl.lit(target.name)
    )
    measure, scale, unit = WORDING[model.outputs.score_unit]
    changes = np.expm1(values) if unit == "%" else values  # a logarithm adds where its number multiplies
    counts, opposes = sizes > sizes.max(axis=1, keepdims=True) * NEGLIGIBLE, np.zeros(sizes.shape, bool)
    if target.classes:
        if decided is None:
            rule = model.thresholds
            decided = decide(outcome, None if rule and rule.columns else rule, target.positive)
        opposes = (values > 0) != (decided == spoken)[:, None]
    columns = {}
    for rank, places in enumerate(np.lexsort((-sizes, opposes, ~counts))[:, :count].T, 1):
        sentence = pl.concat_str(
            _cells(model, matrix, places),
            pl.Series([" (", " (but "]).gather(opposes[rows, places].astype(np.uint8)),
            pl.Series(["lowers ", "raises "]).gather((values[rows, places] > 0).astype(np.uint8)),
            pl.lit(measure),
            subjects,
            pl.lit(" by "),
            pl.Series(np.abs(changes[rows, places]) * scale)
            .round_sig_figs(3)
            .cast(pl.String)
            .str.strip_suffix(".0"),
            pl.lit(f"{unit})"),
        )
        columns[f"reason_{rank}"] = pl.when(pl.Series(counts[rows, places])).then(sentence)
    return pl.select(reason.alias(name) for name, reason in columns.items())


def _cells(model: Model, matrix: np.ndarray, places: np.ndarray) -> pl.Series:
    """Each row's cell in its column of `places`, in words. Each distinct cell is spelt once."""
    texts: list[str] = []
    of_row = np.empty(len(places), np.intp)
    for place in np.unique(places).tolist():
        rows = np.flatnonzero(places == place)
        distinct, inverse = np.unique(matrix[rows, place], return_inverse=True)
        of_row[rows] = len(texts) + inverse
        texts += (_cell(model.schema.columns[place], value) for value in distinct.tolist())
    return pl.Series(texts).gather(of_row)


def _cell(column: Column, value: float) -> str:
    cell = decoded(column, value)
    if cell is None:
        return f"{column.name} is missing"
    return f"{column.name} = {cell:.7g}" if isinstance(cell, float) else f"{column.name} = {cell}"
