"""From a model file back to an estimator."""

import os
from typing import Any

from ..model.storage import load_model
from .base import Estimator
from .boosting import GradientBoostingClassifier, GradientBoostingRegressor
from .forests import ExtraTreesClassifier, ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from .thresholds import GroupThresholdClassifier
from .trees import DecisionTreeClassifier, DecisionTreeRegressor

_ESTIMATORS: dict[str, tuple[type[Estimator], type[Estimator]]] = {
    "tree": (DecisionTreeClassifier, DecisionTreeRegressor),
    "forest": (RandomForestClassifier, RandomForestRegressor),
    "boosting": (GradientBoostingClassifier, GradientBoostingRegressor),
    "extra_trees": (ExtraTreesClassifier, ExtraTreesRegressor),
}


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model written by `save` or by `hornbeam fit`. The file is checked, and no code in it is run."""
    model = load_model(path)
    classifier, regressor = _ESTIMATORS[model.method]
    estimator = classifier() if model.target.classes else regressor()
    for name in estimator.get_params().keys() & model.parameters.keys():
        value = model.parameters[name]
        setattr(estimator, name, dict(value["pairs"]) if isinstance(value, dict) else value)
    estimator._adopt(model)
    if model.thresholds:
        return GroupThresholdClassifier(estimator, model.thresholds.constraint)._adopt(
            estimator, model.target, model.thresholds
        )
    return estimator
