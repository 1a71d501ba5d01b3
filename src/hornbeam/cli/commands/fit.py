"""`hornbeam fit`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from ...support.errors import HornbeamError
from ..options import Columns, Data, Keep, Output, Reading, Seed, SplitBy, Target, given
from ..outputs import check_model_output
from ..terminal import show


def fit(
    data: Data,
    target: Target,
    out: Annotated[
        Path, Option("-o", "--output", metavar="MODEL", help="Where to save the model.", show_default=False)
    ],
    columns: Columns,
    reading: Reading,
    output: Output,
    model: Annotated[
        Literal["tree", "forest", "boosting", "additive", "scorecard"] | None,
        Option(help="The kind of model. Boosting by default, or a forest with --criterion."),
    ] = None,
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
            metavar="NAME",
            help="For boosting: squared_error, absolute_error, huber, poisson, gamma, tweedie or quantile.",
        ),
    ] = None,
    quantile: Annotated[
        list[float] | None, Option(metavar="Q", help="A quantile for boosting to predict. Repeatable.")
    ] = None,
    tweedie_power: Annotated[
        float | None,
        Option(metavar="P", help="For the tweedie loss: from 1 (Poisson) to 2 (gamma). 1.5 by default."),
    ] = None,
    weight: Annotated[
        str | None, Option(metavar="COL", help="How much each row counts. It is no input.")
    ] = None,
    exposure: Annotated[
        str | None,
        Option(
            metavar="COL",
            help="A multiplier of the mean, such as years insured. The loss is then poisson by default.",
        ),
    ] = None,
    increasing: Annotated[
        list[str] | None,
        Option(
            metavar="COL",
            help="The prediction, or the positive class's probability, never falls with it. Repeatable.",
        ),
    ] = None,
    decreasing: Annotated[
        list[str] | None, Option(metavar="COL", help="It never rises with it. Repeatable.")
    ] = None,
    interactions: Annotated[
        int | None, Option(min=0, metavar="N", help="The most pairs of columns in an additive model.")
    ] = None,
    max_columns: Annotated[
        int | None, Option(min=1, metavar="N", help="The most columns on a scorecard. 10 by default.")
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
            help="Add thresholds by group for "
            "equalized_odds, equal_opportunity, equal_fpr or demographic_parity.",
        ),
    ] = None,
    tolerance: Annotated[
        float | None,
        Option(metavar="GAP", help="The widest gap that the constraint allows. 0.02 by default."),
    ] = None,
    false_positive_cost: Annotated[
        float | None, Option(metavar="COST", help="What a false alarm costs. 1 by default.")
    ] = None,
    false_negative_cost: Annotated[
        float | None,
        Option(
            metavar="COST",
            help="What a missed case costs. With either cost, the cheapest threshold is saved.",
        ),
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="T", help="Save this threshold for the positive class's probability.")
    ] = None,
    top: Annotated[
        str | None,
        Option(metavar="SHARE", help="Save the threshold that selects this share of rows, such as 10%."),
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
    from ...fairness.policy import Policy
    from ...jobs.fit import fit_source
    from ...jobs.learner import Learner
    from ...jobs.roles import Roles
    from ...metrics.ranking import Budget
    from ...model.storage import save_model

    check_model_output(out, data)
    parameters = given(
        n_estimators=trees,
        max_depth=max_depth,
        min_samples_leaf=min_rows,
        criterion=criterion,
        leaves=leaves,
        learning_rate=learning_rate,
        loss=loss or None,
        quantile=quantile,
        tweedie_power=tweedie_power,
        interactions=interactions,
        max_columns=max_columns,
    )
    terms = given(
        constraint=constraint,
        tolerance=tolerance,
        false_positive_cost=false_positive_cost,
        false_negative_cost=false_negative_cost,
        threshold=threshold,
        top=None if top is None else Budget.parse(top),
    )
    if tolerance is not None and not constraint:
        raise HornbeamError("--tolerance needs --constraint, such as equalized_odds.")
    job = given(columns, reading, keep=keep, split_by=split_by, groups=group, cluster=cluster)
    policy = Policy(**terms) if terms else None
    learner = Learner.asked_for(
        model, parameters, seed, Roles(weight, exposure, increasing or (), decreasing or ())
    )
    result = fit_source(data, target, learner, policy=policy, **job)
    save_model(result._model, out)
    show(result, output)
