"""A saved model as the options of one run change it."""

from dataclasses import replace
from typing import Any

from ..fairness.policy import fixed_threshold
from ..model.decision import COSTS
from ..model.fitted import UNNAMED, Model
from ..problem.positive import find_class
from ..support.errors import HornbeamError
from ..support.interface import option, worded
from ..support.progress import notify


def speaking_of(model: Model, positive: Any) -> Model:
    """A model of two classes with this one as its positive. It decides as before."""
    target, rule = model.target, model.thresholds
    if (
        positive is None
        or len(target.classes) != 2
        or find_class(target.classes, positive) == target.positive
    ):
        return model
    swapped = {
        name: model.parameters[other]
        for name, other in zip(COSTS, COSTS[::-1], strict=True)
        if other in model.parameters
    }
    return replace(
        model,
        target=replace(target, positive=1 - target.positive),
        thresholds=rule and rule.mirrored(),
        parameters=model.parameters | swapped,
    )


def with_threshold(model: Model, threshold: float | None) -> Model:
    """The model as it decides with this threshold in place of its own."""
    if threshold is None:
        return model
    require_two_classes(model, "threshold")
    if model.thresholds and model.thresholds.columns:
        notify("The threshold takes the place of the model's thresholds by group.")
    return replace(model, thresholds=fixed_threshold(threshold))


def require_two_classes(model: Model, name: str) -> None:
    if len(model.target.classes) != 2:
        holds = f"has {len(model.target.classes):,}" if model.target.classes else "predicts numbers"
        remedy = worded(
            command=" Fit it with --positive to set one against the rest.",
            python=" Fit it to a target that sets one against the rest.",
        )
        raise HornbeamError(
            f"{option(name)} needs a model of two classes, and this one {holds}.{remedy * bool(model.target.classes)}"
        )


def require_named_exposure(model: Model) -> None:
    if model.exposure == UNNAMED:
        raise HornbeamError(
            "The model was fitted with an exposure that has no column name. Pass exposure= to evaluate in Python, "
            "or fit it with a column's name."
        )
