"""From a model file back to an estimator."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..fairness.policy import SAVED_TERMS
from ..forecast import saving
from ..forecast.forecaster import Forecaster
from ..model import storage
from ..model.archive import opened
from ..model.fitted import Model
from ..rules import saving as rule_files
from ..support.errors import quote
from .additive import AdditiveClassifier, AdditiveRegressor, Scorecard
from .base import Estimator
from .boosting import GradientBoostingClassifier, GradientBoostingRegressor
from .forests import ExtraTreesClassifier, ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from .group_thresholds import GroupThresholdClassifier
from .trees import DecisionTreeClassifier, DecisionTreeRegressor

_ESTIMATORS: dict[str, tuple[type[Estimator], type[Estimator]]] = {
    "tree": (DecisionTreeClassifier, DecisionTreeRegressor),
    "forest": (RandomForestClassifier, RandomForestRegressor),
    "boosting": (GradientBoostingClassifier, GradientBoostingRegressor),
    "additive": (AdditiveClassifier, AdditiveRegressor),
    "scorecard": (Scorecard, Scorecard),
    "extra_trees": (ExtraTreesClassifier, ExtraTreesRegressor),
}


def load(path: str | os.PathLike[str]) -> Any:
    """Read a saved model, list of rules or forecaster. The file is checked, and no code in it is run."""
    formats = {
        storage.FORMAT: storage.VERSION,
        saving.FORMAT: saving.VERSION,
        rule_files.FORMAT: rule_files.VERSION,
    }
    with Path(path).open("rb") as file, opened(file, quote(path), formats) as (archive, header):
        if header["format"] == saving.FORMAT:
            return Forecaster.read(archive, header)
        if header["format"] == rule_files.FORMAT:
            return rule_files.read_segments(header)
        return _as_estimator(storage.read_model(archive, header))


def _as_estimator(model: Model) -> Any:
    classifier, regressor = _ESTIMATORS[model.method]
    estimator = classifier() if model.target.classes else regressor()
    for name in estimator.get_params().keys() & model.parameters.keys():
        value = model.parameters[name]
        setattr(estimator, name, dict(value["pairs"]) if isinstance(value, dict) else value)
    if model.thresholds and model.thresholds.columns:  # one threshold for all needs no wrapper
        estimator._adopt(replace(model, thresholds=None))
        terms = {name: model.parameters[name] for name in SAVED_TERMS if name in model.parameters}
        terms["positive"] = model.target.classes[model.target.positive]
        return GroupThresholdClassifier(estimator, model.thresholds.constraint, **terms)._adopt(
            estimator, model.target, model.thresholds
        )
    estimator._adopt(model)
    return estimator
