"""An audit as it is reported."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..model.schema import Level
from ..support.description import Block, Charts, Table, Text, View
from ..support.errors import count_of, listing, quote
from ..support.results import Result
from ..support.text import is_defined
from .findings import findings_of
from .gaps import Gap
from .rates import GroupRates
from .wording import HEADINGS, shown, shown_gap

MOST_GROUPS_SHOWN = 40
LIMITS = (
    "An audit compares decisions with recorded outcomes. It cannot show whether those were recorded fairly."
)


@dataclass(frozen=True)
class Gaps:
    widest: float  # between any two groups where the rate is defined
    groups: dict[str, Gap]  # against the reference


@dataclass(frozen=True)
class Proxy:
    column: str
    auc: float  # of guessing the group from this column alone, on held-out rows


@dataclass(frozen=True, repr=False)
class Audit(Result):
    target: str
    positive: Level | None  # None for a numeric target
    threshold: float | None
    group_columns: list[str]
    reference: str
    overall: GroupRates
    groups: dict[str, GroupRates]  # the largest first; bands in their order
    gaps: dict[str, Gaps]
    compared: list[str]  # the measures whose gaps count as findings
    comparisons: int  # in the whole audit, which the noise allows for
    lopsided: bool = False  # whether almost nobody or almost everybody is selected
    at_base_rate: "Audit | None" = None  # then, the same scores selecting as many rows as have the outcome
    proxies: list[Proxy] = field(default_factory=list)
    by_column: dict[str, "Audit"] = field(default_factory=dict)  # each column alone, when groups are crossed
    # With several classes, each against the rest. The fields above are then of the one with the widest gap.
    by_class: dict[str, "Audit"] = field(default_factory=dict)
    _sweep: dict[str, Any] | None = None  # counts at other thresholds

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"findings": self.findings}

    @property
    def findings(self) -> list[str]:
        return findings_of(self)

    @cached_property
    def large_groups(self) -> list[str]:
        """Those with rows enough to be compared with the reference."""
        if self.groups[self.reference].small:
            return []
        return [name for name, rates in self.groups.items() if not rates.small and name != self.reference]

    @property
    def headline(self) -> str:
        subject = quote(self.target) + ("" if self.positive is None else f" = {quote(self.positive)}")
        rule = "" if self.threshold is None else f", deciding positive from a score of {self.threshold:g}"
        return f"Audit of {subject} by {listing(self.group_columns)}, on {count_of(self.overall.rows, 'row')}{rule}."

    def shown_groups(self, most: int = MOST_GROUPS_SHOWN) -> dict[str, GroupRates]:
        """The reference, those with a real gap, and then the largest; in their usual order."""
        gaps = (self.gaps[measure].groups.items() for measure in self.compared)
        notable = {self.reference} | {name for each in gaps for name, gap in each if gap.beyond_noise}
        chosen = sorted(self.groups, key=lambda name: (name not in notable, -self.groups[name].rows))[:most]
        return {name: rates for name, rates in self.groups.items() if name in chosen}

    def describe(self) -> Iterator[Block]:
        lead, *others = self.findings
        yield Text(lead, "headline")
        yield Text("\n".join(others))
        yield from self._tables()
        yield Charts(self.at_base_rate or self)
        if self.positive is not None:
            yield View("groups", self)
        for each in self.by_class.values():
            if each.positive != self.positive:
                yield from each._tables()
        if self.proxies:
            proxies = ", ".join(f"{each.column} (AUC {each.auc:.2f})" for each in self.proxies)
            yield Text(f"Proxies, which give the group away on their own: {proxies}.")
        yield Text(LIMITS, "method")

    def _tables(self) -> Iterator[Table]:
        yield self._rates_table()
        yield self._gaps_table()
        for part in (*self.by_column.values(), self.at_base_rate):
            yield from part._tables() if part else ()

    def _rates_table(self) -> Table:
        groups = self.shown_groups()
        listed = [(f"{name} *" if rates.small else name, rates) for name, rates in groups.items()]
        measures = [each for each in HEADINGS if each in self.overall.estimates]
        if "mean_score" in measures and "mean_score" not in self.compared:
            measures.remove("mean_score")
        rows = [
            (
                name,
                *(f"{count:,}" for count in (rates.rows, *rates.counts.values())),
                *(shown(each, rates.estimates[each].value) for each in measures),
            )
            for name, rates in [*listed, ("all", self.overall)]
        ]
        notes = (
            ["* A small group: its rates are rough."] if any(each.small for each in groups.values()) else []
        )
        if len(groups) < len(self.groups):
            notes.append(
                f"{len(groups)} of {len(self.groups)} groups are shown: the largest, and any with a gap."
            )
        head = ("", "rows", *map(str.upper, self.overall.counts), *(HEADINGS[each] for each in measures))
        return Table(rows, head, self.headline, footnote=" ".join(notes))

    def _gaps_table(self) -> Table:
        others = [name for name in self.shown_groups() if name != self.reference]
        gaps = [[self.gaps[measure].groups[name] for measure in self.compared] for name in others]
        return Table(
            [(name, *map(_gap_cell, self.compared, row)) for name, row in zip(others, gaps, strict=True)],
            ("", *(HEADINGS[each] for each in self.compared)),
            f"Gaps against {quote(self.reference)}: the difference, \u00b1 what noise alone would give, and the ratio.",
            marked=[place for place, row in enumerate(gaps) if any(gap.beyond_noise for gap in row)],
            footnote=f"! Beyond noise, allowing for {count_of(self.comparisons, 'comparison')}.",
        )


def _gap_cell(measure: str, gap: Gap) -> str:
    if not is_defined(gap.difference):
        return "n/a"
    difference, noise = (
        shown_gap(measure, each).removesuffix(" points") for each in (gap.difference, gap.noise)
    )
    sign = "+" if gap.difference > 0 else ""
    ratio = f" ({gap.ratio:.2f}x)" if is_defined(gap.ratio) and measure != "bias" else ""
    return f"{'! ' if gap.beyond_noise else ''}{sign}{difference} \u00b1{noise}{ratio}"
