"""How good predictions are."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..errors import quote
from ..model.schema import Level, Target
from ..results import Result, number, paragraphs, percent, text_table
from .curves import calibration_curve, fit_curve, roc_curve
from .statistics import auc, share_of, squared_errors

MOST_CLASSES_SHOWN = 12
SMALLEST_PROBABILITY = 1e-15
NO_ERRORS = (
    "No errors at all. That is rare in real data, and likely a leak: check whether an input holds the answer."
)


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    target: str
    rows: int
    likely_leak: bool


@dataclass(frozen=True, repr=False)
class RegressionMetrics(Evaluation):
    mae: float
    rmse: float
    r2: float
    bias: float
    baseline_mae: float
    _curve: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        rows = [
            ("MAE", number(self.mae, 4), f"always the median: {number(self.baseline_mae, 4)}"),
            ("RMSE", number(self.rmse, 4), ""),
            ("R\u00b2", number(self.r2), ""),
            ("bias", number(self.bias), "predicted minus actual"),
        ]
        return paragraphs(text_table(rows, (0, 2)), NO_ERRORS * self.likely_leak)


@dataclass(frozen=True)
class Errors:
    count: int
    rate: float  # of the rows that could have had this error
    share_of_errors: float


@dataclass(frozen=True, repr=False)
class ClassificationMetrics(Evaluation):
    """With more than two classes, precision, recall and AUC are means over one class against the rest."""

    classes: tuple[Level, ...]
    confusion: np.ndarray  # actual by predicted
    accuracy: float
    baseline_accuracy: float
    predicted_shares: np.ndarray
    precision: float
    recall: float
    auc: float
    log_loss: float
    brier: float
    positive: Level | None = None
    predicted_positive: float | None = None
    predicted_negative: float | None = None
    false_positives: Errors | None = None
    false_negatives: Errors | None = None
    _curves: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        rows = [
            (
                "accuracy",
                percent(self.accuracy),
                f"always the majority class: {percent(self.baseline_accuracy)}",
            )
        ]
        note = "mean over classes"
        if self.false_positives and self.false_negatives:
            note = ""
            rows.append(
                (
                    "predicted positive",
                    percent(self.predicted_positive),
                    f"positive means {quote(self.positive)}",
                )
            )
            rows.append(("predicted negative", percent(self.predicted_negative), ""))
            for kind, errors, among in (
                ("positives", self.false_positives, "negatives"),
                ("negatives", self.false_negatives, "positives"),
            ):
                rows.append(
                    (
                        f"false {kind}",
                        f"{errors.count:,}",
                        f"{percent(errors.rate)} of actual {among}, {percent(errors.share_of_errors)} of "
                        "all errors",
                    )
                )
        rows += [("precision", percent(self.precision), note), ("recall", percent(self.recall), note)]
        if not math.isnan(self.brier):
            rows += [
                ("AUC", number(self.auc), note),
                ("log loss", number(self.log_loss), ""),
                ("Brier score", number(self.brier), note and "summed over classes"),
            ]
        return paragraphs(self._matrix(), text_table(rows, (0, 2)), NO_ERRORS * self.likely_leak)

    def _matrix(self) -> str:
        if len(self.classes) <= MOST_CLASSES_SHOWN:
            short = len(self.classes) > 3
            head = [
                "actual \\ predicted" if short else "",
                *(str(label)[:12] if short else f"predicted {label}" for label in self.classes),
            ]
            body = [
                ["actual " * (not short) + str(label), *(f"{count:,}" for count in row)]
                for label, row in zip(self.classes, self.confusion, strict=True)
            ]
            return text_table([head, *body])
        wrong = self.confusion - np.diag(np.diag(self.confusion))
        worst = [
            divmod(int(cell), len(wrong))
            for cell in np.argsort(-wrong, axis=None, kind="stable")[:8]
            if wrong.flat[cell]
        ]
        body = [
            [str(self.classes[actual]), str(self.classes[predicted]), f"{wrong[actual, predicted]:,}"]
            for actual, predicted in worst
        ]
        return (
            "  The most common confusions:\n" + text_table([["actual", "predicted", "rows"], *body], (0, 1))
            if body
            else ""
        )


def measure(
    target: Target, actual: np.ndarray, outcome: np.ndarray | None, decided: np.ndarray | None = None
) -> Evaluation:
    """`outcome` holds values or probabilities. `decided` holds class numbers, if not the most probable ones."""
    if not target.classes:
        assert outcome is not None
        return _measure_values(target, actual, outcome)
    if decided is None:
        assert outcome is not None
        decided = outcome.argmax(axis=1)
    return _measure_classes(target, actual.astype(np.intp), outcome, decided)


def _measure_values(target: Target, actual: np.ndarray, predicted: np.ndarray) -> RegressionMetrics:
    errors = predicted - actual
    mse, variance = float(np.mean(errors**2)), float(actual.var())
    return RegressionMetrics(
        target.name,
        len(actual),
        likely_leak=mse <= variance * 1e-20 and variance > 0,
        mae=float(np.abs(errors).mean()),
        rmse=math.sqrt(mse),
        r2=1 - share_of(mse, variance),
        bias=float(errors.mean()),
        baseline_mae=float(np.abs(actual - np.median(actual)).mean()),
        _curve=fit_curve(actual, predicted),
    )


def _measure_classes(
    target: Target, actual: np.ndarray, shares: np.ndarray | None, decided: np.ndarray
) -> ClassificationMetrics:
    size, rows = len(target.classes), len(actual)
    confusion = np.bincount(actual * size + decided, minlength=size * size).reshape(size, size)
    hits = np.diag(confusion)
    actuals = confusion.sum(axis=1)
    predictions = confusion.sum(axis=0)
    spoken_of = [target.positive] if size == 2 else np.flatnonzero(actuals).tolist()
    errors = rows - int(hits.sum())
    extra: dict[str, Any] = {"auc": math.nan, "log_loss": math.nan, "brier": math.nan}
    if shares is not None:
        extra = {
            "auc": float(np.mean([auc(actual == each, shares[:, each]) for each in spoken_of])),
            "log_loss": float(
                -np.log(np.maximum(shares[np.arange(rows), actual], SMALLEST_PROBABILITY)).mean()
            )
            + 0.0,
            "brier": max(float(squared_errors(shares, actual).mean()), 0.0) / (2 if size == 2 else 1),
        }
    if size == 2:
        yes, no = target.positive, 1 - target.positive
        extra |= {
            "positive": target.classes[yes],
            "predicted_positive": predictions[yes] / rows,
            "predicted_negative": predictions[no] / rows,
        }
        for name, truth, said in (("false_positives", no, yes), ("false_negatives", yes, no)):
            count = int(confusion[truth, said])
            extra[name] = Errors(count, share_of(count, actuals[truth]), share_of(count, errors))
        if shares is not None:
            extra["_curves"] = {
                "roc": roc_curve(actual == yes, shares[:, yes]),
                "calibration": calibration_curve(actual == yes, shares[:, yes]),
            }
    elif shares is not None:
        extra["_curves"] = {
            "calibration": calibration_curve(shares.argmax(axis=1) == actual, shares.max(axis=1))
        }
    precisions = [share_of(hits[each], predictions[each] or size != 2) for each in spoken_of]
    return ClassificationMetrics(
        target.name,
        rows,
        likely_leak=errors == 0 and bool(np.count_nonzero(actuals) > 1),
        classes=target.classes,
        confusion=confusion,
        accuracy=1 - errors / rows,
        baseline_accuracy=float(actuals.max() / rows),
        predicted_shares=predictions / rows,
        precision=float(np.mean(precisions)),
        recall=float(np.mean([share_of(hits[each], actuals[each]) for each in spoken_of])),
        **extra,
    )
