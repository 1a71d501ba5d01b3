"""Whether things that are given a probability happen that often."""

from dataclasses import dataclass

import numpy as np

from ..support.text import percent
from .statistics import wilson, z_score

ERROR_RATE = 0.05
LEEWAY = 0.1
"""With enough rows every model is off by more than noise. A probability may be off by this share of itself."""
LEAST_LEEWAY = 0.002
FEWEST_CASES = 20


@dataclass(frozen=True)
class Calibration:
    calibrated: bool | None  # None where there are too few cases to tell
    mean_probability: float
    observed_rate: float
    error: float  # the mean distance between the two, over bins of about equal size
    worst: dict[str, float] | None  # the bin, or all rows, that is furthest off, if any is off

    def sentence(self, came_true: str) -> str:
        """`came_true` ends "12% of them ...", as in 'were "bad"'."""
        if self.worst:
            return (
                f"The probabilities are not calibrated: {self.worst['rows']:,} rows were given "
                f"{percent(self.worst['score'])} on average, and "
                f"{percent(self.worst['observed'])} of them {came_true}."
            )
        given, observed = percent(self.mean_probability), percent(self.observed_rate)
        overall = f"they average {given}, and {observed} of rows {came_true}"
        if self.calibrated is None:
            return f"There are too few cases to tell whether the probabilities are calibrated: {overall}."
        return f"The probabilities are calibrated, as far as these rows can tell: {overall}."


def judge_calibration(curve: list[dict[str, float]]) -> Calibration:
    """From a calibration curve. Each bin is tested, and so are all rows together."""
    sizes, given, observed = (
        np.array([each[key] for each in curve]) for key in ("rows", "score", "observed")
    )
    rows = int(sizes.sum())
    overall = {"rows": rows, "score": float(sizes @ given / rows), "observed": float(sizes @ observed / rows)}
    z = z_score(ERROR_RATE / (len(curve) + 1))

    def excess(point: dict[str, float]) -> float:
        score, size = point["score"], point["rows"]
        low, high = wilson(round(point["observed"] * size), size, z)
        # Half a case more on each side, or one case where few were expected would count as proof.
        leeway = max(LEEWAY * min(score, 1 - score), LEAST_LEEWAY) + 0.5 / size
        return max(low - score, score - high) - leeway

    worst = max([overall, *curve], key=excess)
    is_off = excess(worst) > 0
    has_cases = min(overall["observed"], 1 - overall["observed"]) * rows >= FEWEST_CASES
    return Calibration(
        calibrated=False if is_off else (True if has_cases else None),
        mean_probability=overall["score"],
        observed_rate=overall["observed"],
        error=float(sizes @ np.abs(given - observed) / rows),
        worst=worst if is_off else None,
    )
