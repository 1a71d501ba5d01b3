"""An audit as it is reported."""

from dataclasses import dataclass, field
from typing import Any

from ..model.schema import Level
from ..support.errors import count_of, listing, printable, quote
from ..support.results import Result
from ..support.text import is_defined, number, paragraphs, percent, text_table
from .rates import Gap, GroupRates

WORDS = {
    "base_rate": "base rate",
    "selection_rate": "selection rate",
    "fpr": "false-positive rate",
    "fnr": "false-negative rate",
    "ppv": "PPV",
    "npv": "NPV",
    "auc": "AUC",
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
COMPARED = ("fpr", "fnr", "selection_rate", "ppv", "mae", "bias")
MOST_GROUPS_SHOWN = 40


@dataclass(frozen=True)
class Gaps:
    widest: float  # between any two groups where the rate is defined
    groups: dict[str, Gap]  # against the reference


@dataclass(frozen=True)
class Proxy:
    column: str
    auc: float  # of guessing the group from this column alone, on held-out rows


def shown(measure: str, value: float) -> str:
    return number(value) if measure in ("auc", "mae", "rmse", "bias") else percent(value)


def shown_gap(measure: str, value: float) -> str:
    return number(value, 2) if measure in ("auc", "mae", "rmse", "bias") else f"{value * 100:.1f} points"


@dataclass(frozen=True, repr=False)
class Audit(Result):
    target: str
    positive: Level | None  # None for a numeric target
    threshold: float | None
    group_columns: list[str]
    reference: str
    overall: GroupRates
    groups: dict[str, GroupRates]  # the largest first
    gaps: dict[str, Gaps]
    proxies: list[Proxy] = field(default_factory=list)
    by_column: dict[str, "Audit"] = field(default_factory=dict)  # each column alone, when groups are crossed
    # With several classes, each against the rest. The fields above are then the first's.
    by_class: dict[str, "Audit"] = field(default_factory=dict)
    _sweep: dict[str, Any] | None = None  # counts at other thresholds

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"findings": self.findings}

    @property
    def findings(self) -> list[str]:
        sentences, reference = [], self.groups[self.reference]
        for measure in (each for each in COMPARED if each in self.gaps):
            real = {name: gap for name, gap in self.gaps[measure].groups.items() if gap.beyond_noise}
            if real:  # the clearest gap, so that a tiny group's luck does not lead
                name = max(real, key=lambda each: abs(real[each].difference) / (real[each].noise or 1e-300))
                own, other = (
                    shown(measure, each.estimates[measure].value) for each in (self.groups[name], reference)
                )
                sentences.append(
                    f"The {WORDS[measure]} is {own} for {quote(name)} and {other} for {quote(self.reference)}: "
                    f"a gap of {shown_gap(measure, abs(real[name].difference))}, "
                    f"where noise alone would give up to {shown_gap(measure, real[name].noise)}."
                )
        if not sentences:
            return [f"No group differs from {quote(self.reference)} by more than sampling noise."]
        if "base_rate" in self.gaps and any(
            gap.beyond_noise for gap in self.gaps["base_rate"].groups.values()
        ):
            sentences.append(
                "Base rates differ too, so no imperfect rule can make both error rates and PPV equal."
            )
        return sentences

    @property
    def headline(self) -> str:
        subject = quote(self.target) + ("" if self.positive is None else f" = {quote(self.positive)}")
        rule = "" if self.threshold is None else f", deciding positive from a score of {self.threshold:g}"
        return f"Audit of {subject} by {listing(self.group_columns)}, on {count_of(self.overall.rows, 'row')}{rule}."

    def __str__(self) -> str:
        parts = [str(each) for each in self.by_class.values()]
        if not parts:
            own = [self.headline, "\n".join(self.findings), self._rates_text(), self._gaps_text()]
            parts = [*own, *map(str, self.by_column.values())]
        if self.proxies:
            proxies = ", ".join(f"{printable(each.column)} (AUC {each.auc:.2f})" for each in self.proxies)
            parts.append(f"Proxies, which give the group away on their own: {proxies}.")
        return paragraphs(*parts)

    def _rates_text(self) -> str:
        largest = list(self.groups.items())[:MOST_GROUPS_SHOWN]
        listed = [(f"{name} *" if rates.small else name, rates) for name, rates in largest]
        listed.append(("all", self.overall))
        measures = [each for each in HEADINGS if each in self.overall.estimates]
        rows = [("", "rows", *map(str.upper, self.overall.counts), *(HEADINGS[each] for each in measures))]
        for name, rates in listed:
            counts = (f"{count:,}" for count in (rates.rows, *rates.counts.values()))
            rows.append((name, *counts, *(shown(each, rates.estimates[each].value) for each in measures)))
        lines = [text_table(rows)]
        if any(rates.small for _, rates in listed):
            lines.append("  * A small group: its rates are rough.")
        if len(self.groups) > MOST_GROUPS_SHOWN:
            lines.append(f"  The {MOST_GROUPS_SHOWN} largest of {len(self.groups)} groups are shown.")
        return "\n".join(lines)

    def _gaps_text(self) -> str:
        others = [name for name in list(self.groups)[:MOST_GROUPS_SHOWN] if name != self.reference]
        if not others:
            return ""
        compared = [each for each in COMPARED if each in self.gaps]
        rows = [("", *(HEADINGS[each] for each in compared))]
        rows += [
            (name, *(_gap_cell(each, self.gaps[each].groups[name]) for each in compared)) for name in others
        ]
        legend = "the difference, \u00b1 what noise alone would give, and the ratio"
        return f"Gaps against {quote(self.reference)}: {legend}.\n{text_table(rows)}"


def _gap_cell(measure: str, gap: Gap) -> str:
    if not is_defined(gap.difference):
        return "n/a"
    difference, noise = (
        shown_gap(measure, each).removesuffix(" points") for each in (gap.difference, gap.noise)
    )
    sign = "+" if gap.difference > 0 else ""
    ratio = f" ({gap.ratio:.2f}x)" if is_defined(gap.ratio) and measure != "bias" else ""
    return f"{sign}{difference} \u00b1{noise}{ratio}"
