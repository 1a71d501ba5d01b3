"""From finished members, or one, to a model."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...model.ensemble import concatenate
from ...model.fitted import Model
from ...model.schema import Schema
from ..boosting.losses import Loss
from ..boosting.options import BoostingOptions
from ..boosting.rounds import Run
from ..importances import shares
from ..tuning.boosting_pilot import Trial

TUNED = ("learning_rate", "max_depth", "subsample", "max_features")


class Member(NamedTuple):
    options: BoostingOptions | None  # None for a blend's additive model
    run: Run

    @property
    def settings(self) -> dict[str, Any]:
        chosen = {name: getattr(self.options, name) for name in TUNED} if self.options else {}
        return chosen | {"n_estimators": len(self.run.gains)}

    @property
    def kind(self) -> dict[str, bool]:
        return {"random_cuts": self.options.random_cuts} if self.options else {"additive": True}


def model_of(schema: Schema, loss: Loss, runs: list[Run], weights: np.ndarray) -> Model:
    """The runs share their base, so their weighted mean is one sum of trees."""
    gains, ensembles = np.zeros(len(schema.features)), []
    for each, weight in zip(runs, weights, strict=True):
        gains[: each.gains.shape[1]] += weight * each.gains.sum(axis=0)
        ensembles.append(replace(each.ensemble, values=each.ensemble.values * weight))
    ensemble = concatenate(ensembles) if len(runs) > 1 else runs[0].ensemble
    importances = shares(schema.by_column(gains))
    return Model("boosting", schema, loss.target, ensemble, importances, loss.link, variance_power=loss.power)


def choices_of(members: list[Member], weights: np.ndarray, plain: Trial) -> dict[str, Any]:
    """The settings of the heaviest member that has any, or else of the plain trial, with the rounds of all."""
    by_weight = (members[place] for place in np.argsort(-weights, kind="stable"))
    heaviest = next((each for each in by_weight if each.options), Member(plain.options, plain.runs[0]))
    tuned = heaviest.settings | {"n_estimators": sum(len(each.run.gains) for each in members)}
    if len(members) == 1 and members[0].kind == {"random_cuts": False}:
        return tuned
    listed = zip(members, weights.tolist(), strict=True)
    return tuned | {
        "members": [each.settings | each.kind | {"weight": round(weight, 3)} for each, weight in listed]
    }
