"""How good predictions are."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from ..model.schema import Level, Target
from ..support.errors import quote
from ..support.results import Result
from ..support.text import number, paragraphs, percent, text_table
from .curves import calibration_curve, fit_curve, roc_curve
from .statistics import auc, share_of, squared_errors

MOST_CLASSES_SHOWN = 12
MOST_CLASSES_SPELT_OUT = 3
MOST_CONFUSIONS_SHOWN = 8
LONGEST_HEADING = 12
SMALLEST_PROBABILITY = 1e-15
NO_ERRORS = (
    "No errors at all. That is rare in real data, and likely a leak: check whether an input holds the answer."
)

Curve = list[dict[str, float]]


@dataclass(frozen=True, repr=False)
class Evaluation(Result):
    target: str
    rows: int
    likely_leak: bool

    def _leak_warning(self) -> str:
        return NO_ERRORS if self.likely_leak else ""


@dataclass(frozen=True)
class QuantileScore:
    quantile: float
    at_or_below: float  # the share of outcomes, which should be near `quantile`
    pinball_loss: float


@dataclass(frozen=True, repr=False)
class RegressionMetrics(Evaluation):
    mae: float
    rmse: float
    r2: float
    bias: float
    baseline_mae: float
    quantiles: list[QuantileScore] = field(default_factory=list)
    _curve: dict[str, list[float]] = field(default_factory=dict)

    def __str__(self) -> str:
        rows = [
            ("MAE", number(self.mae, 4), f"always the median: {number(self.baseline_mae, 4)}"),
            ("RMSE", number(self.rmse, 4), ""),
            ("R\u00b2", number(self.r2), ""),
            ("bias", number(self.bias), "predicted minus actual"),
        ]
        for each in self.quantiles:
            note = f"of outcomes at or below it; pinball loss {number(each.pinball_loss, 4)}"
            rows.append((f"quantile {each.quantile:g}", percent(each.at_or_below), note))
        return paragraphs(text_table(rows, left=(0, 2)), self._leak_warning())


@dataclass(frozen=True)
class Errors:
    count: int
    rate: float  # of the rows that could have had this error
    share_of_errors: float

    def cells(self, among: str) -> tuple[str, str]:
        note = f"{percent(self.rate)} of actual {among}, {percent(self.share_of_errors)} of all errors"
        return f"{self.count:,}", note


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
    _curves: dict[str, Curve] = field(default_factory=dict)

    def __str__(self) -> str:
        majority = f"always the majority class: {percent(self.baseline_accuracy)}"
        rows = [("accuracy", percent(self.accuracy), majority)]
        averaged, summed = "mean over classes", "summed over classes"
        if self.false_positives and self.false_negatives:
            averaged = summed = ""
            meaning = f"positive means {quote(self.positive)}"
            rows += [
                ("predicted positive", percent(self.predicted_positive), meaning),
                ("predicted negative", percent(self.predicted_negative), ""),
                ("false positives", *self.false_positives.cells(among="negatives")),
                ("false negatives", *self.false_negatives.cells(among="positives")),
            ]
        rows += [("precision", percent(self.precision), averaged), ("recall", percent(self.recall), averaged)]
        if not math.isnan(self.brier):
            rows += [
                ("AUC", number(self.auc), averaged),
                ("log loss", number(self.log_loss), ""),
                ("Brier score", number(self.brier), summed),
            ]
        confusions = self._matrix() if len(self.classes) <= MOST_CLASSES_SHOWN else self._common_confusions()
        return paragraphs(confusions, text_table(rows, left=(0, 2)), self._leak_warning())

    def _matrix(self) -> str:
        labels = [str(label) for label in self.classes]
        if len(labels) <= MOST_CLASSES_SPELT_OUT:
            head = ["", *(f"predicted {label}" for label in labels)]
            labels = [f"actual {label}" for label in labels]
        else:
            head = ["actual \\ predicted", *(label[:LONGEST_HEADING] for label in labels)]
        body = [
            [label, *(f"{count:,}" for count in row)]
            for label, row in zip(labels, self.confusion, strict=True)
        ]
        return text_table([head, *body])

    def _common_confusions(self) -> str:
        wrong = self.confusion - np.diag(np.diag(self.confusion))
        if not wrong.any():
            return ""
        rows = [("actual", "predicted", "rows")]
        for cell in np.argsort(-wrong, axis=None, kind="stable")[:MOST_CONFUSIONS_SHOWN]:
            actual, predicted = divmod(int(cell), len(wrong))
            if count := wrong[actual, predicted]:
                rows.append((str(self.classes[actual]), str(self.classes[predicted]), f"{count:,}"))
        return "  The most common confusions:\n" + text_table(rows, left=(0, 1))


def measure(
    target: Target,
    actual: np.ndarray,
    outcome: np.ndarray | None,
    decided: np.ndarray | None = None,
    levels: tuple[float, ...] = (),
) -> Evaluation:
    """`outcome` holds values or probabilities. `decided` holds class numbers, if not the most probable ones.

    With `levels`, the values are those quantiles.
    """
    if not target.classes:
        assert outcome is not None
        columns = outcome.reshape(len(actual), -1).T
        scores = [_measure_quantile(level, actual, columns[place]) for place, level in enumerate(levels)]
        return replace(_measure_values(target, actual, columns[target.middle]), quantiles=scores)
    if decided is None:
        assert outcome is not None
        decided = outcome.argmax(axis=1)
    return _measure_classes(target, actual.astype(np.intp), outcome, decided)


def _measure_quantile(level: float, actual: np.ndarray, predicted: np.ndarray) -> QuantileScore:
    errors = actual - predicted
    return QuantileScore(level, float(np.mean(errors <= 0)), float(np.mean(errors * (level - (errors < 0)))))


def _measure_values(target: Target, actual: np.ndarray, predicted: np.ndarray) -> RegressionMetrics:
    errors = predicted - actual
    mse, variance = float(np.mean(errors**2)), float(actual.var())
    return RegressionMetrics(
        target=target.name,
        rows=len(actual),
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
    # Among many classes, one that is never predicted counts as 0 and does not leave the mean undefined.
    predicted_counts = predictions if size == 2 else np.maximum(predictions, 1)
    metrics = ClassificationMetrics(
        target=target.name,
        rows=rows,
        likely_leak=errors == 0 and bool(np.count_nonzero(actuals) > 1),
        classes=target.classes,
        confusion=confusion,
        accuracy=1 - errors / rows,
        baseline_accuracy=float(actuals.max() / rows),
        predicted_shares=predictions / rows,
        precision=float(np.mean([share_of(hits[each], predicted_counts[each]) for each in spoken_of])),
        recall=float(np.mean([share_of(hits[each], actuals[each]) for each in spoken_of])),
        auc=math.nan,
        log_loss=math.nan,
        brier=math.nan,
    )
    if size == 2:
        metrics = _with_kinds_of_error(metrics, target.positive)
    if shares is not None:
        metrics = _with_probabilities(metrics, actual, shares, spoken_of)
    return metrics


def _with_kinds_of_error(metrics: ClassificationMetrics, positive: int) -> ClassificationMetrics:
    confusion, negative = metrics.confusion, 1 - positive
    all_errors = metrics.rows - int(confusion.trace())

    def errors_among(truth: int) -> Errors:
        count = int(confusion[truth, 1 - truth])
        return Errors(count, share_of(count, confusion[truth].sum()), share_of(count, all_errors))

    return replace(
        metrics,
        positive=metrics.classes[positive],
        predicted_positive=metrics.predicted_shares[positive],
        predicted_negative=metrics.predicted_shares[negative],
        false_positives=errors_among(negative),
        false_negatives=errors_among(positive),
    )


def _with_probabilities(
    metrics: ClassificationMetrics, actual: np.ndarray, shares: np.ndarray, spoken_of: list[int]
) -> ClassificationMetrics:
    given_to_actual = np.maximum(shares[np.arange(len(actual)), actual], SMALLEST_PROBABILITY)
    brier = max(float(squared_errors(shares, actual).mean()), 0.0)
    if len(metrics.classes) == 2:
        brier /= 2  # by convention, only one of two classes counts
        is_positive, scores = actual == spoken_of[0], shares[:, spoken_of[0]]
        curves = {
            "roc": roc_curve(is_positive, scores),
            "calibration": calibration_curve(is_positive, scores),
        }
    else:
        curves = {"calibration": calibration_curve(shares.argmax(axis=1) == actual, shares.max(axis=1))}
    return replace(
        metrics,
        auc=float(np.mean([auc(actual == each, shares[:, each]) for each in spoken_of])),
        log_loss=float(-np.log(given_to_actual).mean()) + 0.0,  # turns -0.0 into 0.0
        brier=brier,
        _curves=curves,
    )
