"""Decision trees, forests and rules that people can read and trust."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Names load on first use, so the command line never pays for scikit-learn.
_MODULES = {
    "errors": ["ExtrapolationWarning", "HornbeamError"],
    "estimators.forests": [
        "ExtraTreesClassifier",
        "ExtraTreesRegressor",
        "RandomForestClassifier",
        "RandomForestRegressor",
    ],
    "estimators.thresholds": ["GroupThresholdClassifier"],
    "fairness.auditing": ["audit"],
    "estimators.boosting": ["GradientBoostingClassifier", "GradientBoostingRegressor"],
    "forecast.forecaster": ["Forecaster"],
    "estimators.loading": ["load"],
    "estimators.trees": ["DecisionTreeClassifier", "DecisionTreeRegressor"],
    "tables.reading.sources": ["read_table"],
    "comparison.comparing": ["compare"],
    "modelling.evaluating": ["evaluate"],
    "rules.finding": ["find_rules"],
    "screening.check": ["check_columns"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from .errors import HornbeamError as HornbeamError


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
