"""One kind of model with its settings, to be fitted to some of a table's rows."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..model.fitted import Model
from ..predict.predictions import predict_point
from ..problem.definition import Problem
from ..problem.name_hints import time_columns
from ..support.errors import HornbeamError
from ..support.interface import option
from ..support.threads import thread_count
from ..tables.encoding import describe, encode_frame
from ..train.additive.options import AdditiveOptions, ScorecardOptions
from ..train.boosting.options import BoostingOptions
from ..train.fit import fit_model
from ..train.options import TreeOptions
from ..train.outcome import Outcome
from ..train.trees.forest import ForestOptions
from ..train.trees.out_of_bag import Fitted
from .fit_result import NAMES
from .roles import Roles

OPTIONS: dict[str, Any] = {
    "tree": TreeOptions,
    "forest": ForestOptions,
    "boosting": BoostingOptions,
    "additive": AdditiveOptions,
    "scorecard": ScorecardOptions,
}


@dataclass(frozen=True)
class Learner:
    method: str
    parameters: dict[str, Any]
    seed: int
    roles: Roles = field(default_factory=Roles)

    @classmethod
    def asked_for(cls, method: str | None, parameters: dict[str, Any], seed: int, roles: Roles) -> "Learner":
        """With the method and the loss that the other settings imply, where none is named."""
        method, implied = method or ("forest" if "criterion" in parameters else "boosting"), {}
        if roles.exposure and method in ("boosting", "additive"):
            implied["loss"] = "poisson"
        if "tweedie_power" in parameters:
            implied["loss"] = "tweedie"
        if levels := parameters.get("quantile"):
            implied["loss"] = "quantile"
            if len(levels) > 1:  # the median is the prediction
                parameters = parameters | {"quantile": sorted({*levels, 0.5})}
        parameters = implied | parameters
        if "tweedie_power" in parameters and parameters["loss"] != "tweedie":
            raise HornbeamError(f"{option('tweedie_power')} needs {option('loss', 'tweedie')}.")
        return cls(method, parameters, seed, roles)

    def asking(self, **parameters: Any) -> "Learner":
        return replace(self, parameters=self.parameters | parameters)

    @property
    def options(self) -> Any:
        kind = OPTIONS[self.method]
        if unsuited := sorted(self.parameters.keys() - kind.__dataclass_fields__.keys()):
            name = unsuited[-1]  # a quantile brings a loss with it, which the user did not name
            named = option({"n_estimators": "trees"}.get(name, name))
            suited = "forest" if name in ForestOptions.__dataclass_fields__ else "boosting"
            suited = {"interactions": "additive", "max_columns": "scorecard"}.get(name, suited)
            raise HornbeamError(
                f"{named} does not apply to {NAMES[self.method]}. Leave it out, or pass {option('model', suited)}."
            )
        return kind(**self.parameters)

    def outcome(self, problem: Problem, rows: np.ndarray | None = None) -> Outcome:
        return self.roles.outcome(problem, rows, self.options)

    def fit(self, problem: Problem, rows: np.ndarray | None = None) -> Model:
        return self._fit(problem, rows).model

    def fit_with_bags(self, problem: Problem, rows: np.ndarray | None = None) -> Fitted:
        has_bags = self.method == "forest" and has_fair_bags(problem, rows)
        return (self.asking(out_of_bag=True) if has_bags else self)._fit(problem, rows)

    def _fit(self, problem: Problem, rows: np.ndarray | None) -> Fitted:
        options = replace(self.options, time_columns=time_columns(problem.inputs))
        fitted = fit_model(
            problem.frame(rows), self.outcome(problem, rows), options, self.seed, thread_count()
        )
        return fitted._replace(model=replace(fitted.model, exposure=self.roles.exposure))


def has_fair_bags(problem: Problem, rows: np.ndarray | None = None) -> bool:
    """Whether a row that is left out of a bag is as good as new.

    In time, the bag holds later rows. And the scores of a wide category's levels carry the row's label into it.
    """
    categories = (
        problem.cells(name).take(rows) for name in problem.inputs if problem.cells(name).kind == "category"
    )
    return problem.outcome(rows).times is None and all(describe("", cells).is_set for cells in categories)


def encoded_rows(model: Model, problem: Problem, rows: np.ndarray) -> np.ndarray:
    return encode_frame(model.schema, problem.frame(rows), thread_count())


def predict_rows(model: Model, problem: Problem, rows: np.ndarray) -> np.ndarray:
    return predict_point(model, encoded_rows(model, problem, rows), thread_count())
