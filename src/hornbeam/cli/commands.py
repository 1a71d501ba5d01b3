"""The commands. Each imports what it needs when it runs, so that help and mistakes are quick."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

from ..errors import HornbeamError
from .options import (
    Columns,
    Data,
    Keep,
    ModelFile,
    Output,
    Reading,
    Seed,
    SplitBy,
    Target,
    check_output,
    given,
    with_groups,
)
from .terminal import show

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


def command(function: Any) -> Any:
    return app.command()(with_groups(function))


@command
def check(data: Data, target: Target, columns: Columns, reading: Reading, output: Output) -> None:
    """Say which columns are IDs, leaks, suspects or constants, and why."""
    from ..screening.check import check_columns

    show(check_columns(data, target, **given(columns, reading)), output)


@command
def rules(
    data: Data,
    target: Target,
    columns: Columns,
    reading: Reading,
    output: Output,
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
    from ..rules.finding import find_rules

    options = given(
        columns,
        reading,
        max_rules=max_rules,
        max_conditions=max_conditions,
        min_rows=min_rows,
        split_by=split_by,
        keep=keep,
    )
    show(find_rules(data, target, tree=tree, leaves=leaves, seed=seed, **options), output)


@command
def compare(
    data: Data,
    target: Target,
    columns: Columns,
    reading: Reading,
    output: Output,
    keep: Keep = None,
    seed: Seed = 0,
) -> None:
    """Cross-validate trees of many sizes beside ensembles, and recommend one."""
    from ..comparison.comparing import compare

    show(compare(data, target, seed=seed, **given(columns, reading, keep=keep)), output)


@command
def fit(
    data: Data,
    target: Target,
    out: Annotated[
        Path, Option("-o", "--output", metavar="MODEL", help="Where to save the model.", show_default=False)
    ],
    columns: Columns,
    reading: Reading,
    output: Output,
    model: Annotated[Literal["tree", "forest", "boosting"], Option(help="The kind of model.")] = "forest",
    trees: Annotated[
        int | None, Option(min=1, metavar="N", help="How many trees, or rounds of boosting.")
    ] = None,
    max_depth: Annotated[int | None, Option(min=1, metavar="N", help="The most splits on a path.")] = None,
    min_rows: Annotated[
        int | None, Option(min=1, metavar="N", help="The fewest rows in a leaf. By default the data chooses.")
    ] = None,
    criterion: Annotated[
        Literal["gini", "entropy"] | None, Option(help="How a split between classes is judged.")
    ] = None,
    leaves: Annotated[
        Literal["constant", "linear"] | None,
        Option(help="By default, linear ones are tried if the target trends with time."),
    ] = None,
    learning_rate: Annotated[
        float | None, Option(metavar="RATE", help="For boosting. By default the data chooses.")
    ] = None,
    loss: Annotated[
        str | None,
        Option(
            metavar="NAME", help="For boosting: squared_error, absolute_error, huber, poisson or quantile."
        ),
    ] = None,
    quantile: Annotated[
        list[float] | None, Option(metavar="Q", help="A quantile for boosting to predict. Repeatable.")
    ] = None,
    group: Annotated[
        list[str] | None,
        Option(
            metavar="COL",
            help="Audit by this column, which is then no input unless --keep names it. Repeatable.",
        ),
    ] = None,
    constraint: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Add thresholds by group for equalized_odds, equal_opportunity, equal_fpr or "
            "demographic_parity.",
        ),
    ] = None,
    tolerance: Annotated[
        float | None,
        Option(metavar="GAP", help="The widest gap that the constraint allows. 0.02 by default."),
    ] = None,
    false_positive_cost: Annotated[
        float | None, Option(metavar="COST", help="For thresholds. 1 by default.")
    ] = None,
    false_negative_cost: Annotated[
        float | None, Option(metavar="COST", help="For thresholds. 1 by default.")
    ] = None,
    split_by: SplitBy = None,
    keep: Keep = None,
    seed: Seed = 0,
    cluster: Annotated[
        str | None,
        Option(
            metavar="ADDRESS", help='Fit to Parquet files on this Dask scheduler\'s workers, or on "local".'
        ),
    ] = None,
) -> None:
    """Fit a model, measure it on rows that it did not learn from, and save it."""
    from ..fairness.thresholds import Policy
    from ..model.storage import save_model
    from ..modelling.fitting import fit_table
    from ..modelling.large import fit_large

    check_output(out, data)
    parameters = given(
        n_estimators=trees,
        max_depth=max_depth,
        min_samples_leaf=min_rows,
        criterion=criterion,
        leaves=leaves,
        learning_rate=learning_rate,
        loss=loss or (quantile and "quantile"),
        # Several quantiles need the median among them, to be the prediction.
        quantile=sorted({*quantile, 0.5}) if quantile and len(quantile) > 1 else quantile,
    )
    terms = given(
        constraint=constraint,
        tolerance=tolerance,
        false_positive_cost=false_positive_cost,
        false_negative_cost=false_negative_cost,
    )
    if terms and not constraint:
        raise HornbeamError("--tolerance and the costs of errors need --constraint, such as equalized_odds.")
    job = given(columns, reading, keep=keep)
    job.update(model=model, parameters=parameters, seed=seed)
    needs_whole_table = bool(group or terms or split_by or model == "tree" or leaves == "linear")
    if cluster and needs_whole_table:
        raise HornbeamError(
            "--cluster fits a forest or a boosted model with constant leaves, without --group or --split-by."
        )
    result = None if needs_whole_table else fit_large(data, target, cluster=cluster, **job)
    result = result or fit_table(
        data, target, groups=group or (), policy=Policy(**terms) if terms else None, split_by=split_by, **job
    )
    save_model(result._model, out)
    show(result, output)


@command
def predict(
    model: ModelFile,
    data: Data,
    reading: Reading,
    out: Annotated[
        Path | None,
        Option(
            "-o",
            "--output",
            metavar="FILE",
            help="A .csv, .tsv or .parquet file. By default, CSV is printed.",
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Carry only this column through, such as an ID. Repeatable."),
    ] = None,
    interval: Annotated[
        float | None,
        Option(
            metavar="LEVEL",
            help="Add bounds that hold this share of rows, such as 0.9. For regression forests.",
        ),
    ] = None,
) -> None:
    """Add a model's predictions to every row of a table, in order."""
    from ..model.storage import load_model
    from ..modelling.applying import predict_table
    from ..tables.reading.options import ReadOptions
    from ..tables.writing import write_table

    check_output(out, data, model)
    write_table(
        predict_table(load_model(model), data, ReadOptions(**given(reading)), keep, interval),
        out and str(out),
    )


@command
def evaluate(
    model: ModelFile,
    data: Data,
    reading: Reading,
    output: Output,
    target: Annotated[
        str | None, Option(metavar="COL", help="The column of outcomes, if it has another name here.")
    ] = None,
    positive: Annotated[str | None, Option(metavar="VALUE", help="The class to speak of.")] = None,
) -> None:
    """Measure a saved model on a table whose outcomes are known."""
    from ..modelling.evaluating import evaluate

    show(evaluate(model, data, **given(reading, target=target, positive=positive)), output)


@command
def explain(
    model: ModelFile,
    data: Data,
    row: Annotated[
        int,
        Option(
            min=1,
            metavar="N",
            help="The row to explain. The first below the header is 1.",
            show_default=False,
        ),
    ],
    reading: Reading,
    output: Output,
) -> None:
    """Say why one row gets its prediction."""
    from ..model.storage import load_model
    from ..modelling.applying import explain_row
    from ..tables.reading.options import ReadOptions

    show(explain_row(load_model(model), data, ReadOptions(**given(reading)), row), output)


@command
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
    drop: Annotated[
        list[str] | None, Option(metavar="COL", help="Do not read this column. Repeatable.")
    ] = None,
    only: Annotated[
        list[str] | None, Option(metavar="COL", help="Look for proxies only among these. Repeatable.")
    ] = None,
) -> None:
    """Compare groups' errors, for a score column or a saved model."""
    from ..model.storage import load_model
    from ..modelling.auditing import audit_model, audit_score
    from ..tables.reading.options import ReadOptions

    options = ReadOptions(**given(reading, drop=drop, only=only))
    if score is not None and model is None:
        show(audit_score(data, target, group, score, threshold, positive, reference, options), output)
    elif model is not None and score is None:
        show(
            audit_model(data, target, group, load_model(model), threshold, positive, reference, options),
            output,
        )
    else:
        raise HornbeamError("Pass either --score (with --threshold, if it is not a decision) or --model.")


@command
def forecast(
    data: Data,
    target: Target,
    horizon: Annotated[
        int, Option(min=1, metavar="H", help="How many steps to forecast.", show_default=False)
    ],
    reading: Reading,
    output: Output,
    time: Annotated[
        str | None,
        Option(metavar="COL", help="The dates or periods. By default, the only column that looks like them."),
    ] = None,
    series: Annotated[str | None, Option(metavar="COL", help="The column that tells series apart.")] = None,
    inputs: Annotated[
        list[str] | None,
        Option(
            "--input", metavar="COL", help="A column known ahead, in future rows with no target. Repeatable."
        ),
    ] = None,
    season_length: Annotated[
        int | None, Option(min=1, metavar="N", help="Steps in a season. By default it follows the frequency.")
    ] = None,
    transform: Annotated[
        Literal["auto", "difference", "rate", "log", "none"], Option(help="What the trees predict.")
    ] = "auto",
    level: Annotated[
        float, Option(metavar="SHARE", help="The share of outcomes that intervals should hold.")
    ] = 0.9,
    out: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="Also write the forecast as CSV or Parquet."),
    ] = None,
) -> None:
    """Forecast one series or many, and show a backtest beside simple baselines."""
    from ..forecast.forecaster import Forecaster
    from ..tables.writing import write_table

    check_output(out, data)
    forecaster = Forecaster(season_length, level, horizon=horizon, transform=transform)
    result = forecaster.fit(
        data, target=target, time=time, series=series, inputs=inputs or (), **given(reading)
    ).forecast(horizon)
    if out:
        write_table([result.table], out)
    show(result, output)


@command
def export(
    model: ModelFile,
    format: Annotated[Literal["json", "sql", "dot", "text"], Option(help="What to write.")] = "text",
    table: Annotated[str, Option(metavar="NAME", help="The table that the SQL reads.")] = "data",
    dialect: Annotated[
        Literal["postgresql", "sqlite", "duckdb"], Option(help="The database that runs the SQL.")
    ] = "postgresql",
    out: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="Where to write. By default it is printed."),
    ] = None,
) -> None:
    """Write a saved model as JSON, SQL, Graphviz DOT or text."""
    from ..atomic import replacing
    from ..export.as_json import to_json
    from ..export.as_sql import to_sql
    from ..export.as_text import to_dot, to_text
    from ..model.storage import load_model

    check_output(out, model)
    loaded = load_model(model)
    text = (
        to_sql(loaded, table, dialect)
        if format == "sql"
        else {"json": to_json, "dot": to_dot, "text": to_text}[format](loaded)
    )
    if out is None:
        print(text)
    else:
        with replacing(out) as file:
            file.write(f"{text}\n".encode())
