"""The names and units of an audit's measures."""

from ..support.text import number, percent

WORDS = {
    "base_rate": "base rate",
    "selection_rate": "selection rate",
    "fpr": "false-positive rate",
    "fnr": "false-negative rate",
    "ppv": "PPV",
    "npv": "NPV",
    "auc": "AUC",
    "mean_score": "mean score",
    "calibration_error": "calibration error",
    "mae": "mean absolute error",
    "bias": "bias",
}
HEADINGS = WORDS | {
    "selection_rate": "selected",
    "fpr": "FPR",
    "fnr": "FNR",
    "mae": "MAE",
    "calibration_error": "score - rate",
}
AMOUNTS = ("auc", "mean_score", "mae", "rmse", "bias")


def shown(measure: str, value: float) -> str:
    return number(value) if measure in AMOUNTS else percent(value)


def shown_gap(measure: str, value: float) -> str:
    return number(value, 2) if measure in AMOUNTS else f"{value * 100:z.1f} points"
