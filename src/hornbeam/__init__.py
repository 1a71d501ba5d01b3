"""Decision trees, forests and rules that people can read and trust."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Names load on first use, so the command line never pays for scikit-learn.
_MODULES = {
    "support.errors": ["ExtrapolationWarning", "HornbeamError"],
    "estimators.forests": [
        "ExtraTreesClassifier",
        "ExtraTreesRegressor",
        "RandomForestClassifier",
        "RandomForestRegressor",
    ],
    "estimators.additive": ["AdditiveClassifier", "AdditiveRegressor", "Scorecard"],
    "estimators.group_thresholds": ["GroupThresholdClassifier"],
    "fairness.auditing": ["audit"],
    "estimators.boosting": ["GradientBoostingClassifier", "GradientBoostingRegressor"],
    "forecast.forecaster": ["Forecaster"],
    "estimators.loading": ["load"],
    "estimators.trees": ["DecisionTreeClassifier", "DecisionTreeRegressor"],
    "tables.reading.sources": ["read_table"],
    "jobs.compare": ["compare"],
    "jobs.evaluate": ["evaluate"],
    "rules.finding": ["find_rules"],
    "screening.check": ["check_columns"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOMES)

if TYPE_CHECKING:  # for editors and type checkers, which do not run __getattr__
    from .estimators.additive import AdditiveClassifier as AdditiveClassifier
    from .estimators.additive import AdditiveRegressor as AdditiveRegressor
    from .estimators.additive import Scorecard as Scorecard
    from .estimators.boosting import GradientBoostingClassifier as GradientBoostingClassifier
    from .estimators.boosting import GradientBoostingRegressor as GradientBoostingRegressor
    from .estimators.forests import ExtraTreesClassifier as ExtraTreesClassifier
    from .estimators.forests import ExtraTreesRegressor as ExtraTreesRegressor
    from .estimators.forests import RandomForestClassifier as RandomForestClassifier
    from .estimators.forests import RandomForestRegressor as RandomForestRegressor
    from .estimators.group_thresholds import GroupThresholdClassifier as GroupThresholdClassifier
    from .estimators.loading import load as load
    from .estimators.trees import DecisionTreeClassifier as DecisionTreeClassifier
    from .estimators.trees import DecisionTreeRegressor as DecisionTreeRegressor
    from .fairness.auditing import audit as audit
    from .forecast.forecaster import Forecaster as Forecaster
    from .jobs.compare import compare as compare
    from .jobs.evaluate import evaluate as evaluate
    from .rules.finding import find_rules as find_rules
    from .screening.check import check_columns as check_columns
    from .support.errors import ExtrapolationWarning as ExtrapolationWarning
    from .support.errors import HornbeamError as HornbeamError
    from .tables.reading.sources import read_table as read_table


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
