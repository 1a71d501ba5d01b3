"""What an audit found, in sentences: the widest real gap first, and no all-clear that the rows cannot bear."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from ..support.errors import count_of, listing, quote
from ..support.text import is_defined, percent
from .gaps import Gap
from .wording import WORDS, shown, shown_gap

if TYPE_CHECKING:
    from .audit_result import Audit

MOST_GAPS = 8
MOST_CLASSES_IN_DOUBT = 3
BASE_RATES_DIFFER = "Base rates differ too, so no imperfect rule can make both error rates and PPV equal."


class RealGap(NamedTuple):
    width: float
    sentence: str
    burden: str  # which group it works against


def findings_of(audit: "Audit") -> list[str]:
    classes = {f"for {quote(name)}, ": each for name, each in audit.by_class.items()} or {"": audit}
    gaps = sorted((gap for scope, each in classes.items() for gap in real_gaps(each, scope)), reverse=True)
    doubts = [_sentence(scope + doubt) for scope, each in classes.items() if (doubt := _doubt(each))]
    if len(doubts) > MOST_CLASSES_IN_DOUBT + 1:
        rest = len(doubts) - MOST_CLASSES_IN_DOUBT
        doubts[MOST_CLASSES_IN_DOUBT:] = [f"The decisions cannot be judged for {rest} more classes."]
    if not gaps:
        return [*(doubts or [_all_clear(audit)]), *_unseen(classes)]
    sentences = [gap.sentence for gap in gaps[:MOST_GAPS]]
    sentences[0] += f" {gaps[0].burden}"
    if len(gaps) > MOST_GAPS:
        sentences.append(f"The tables mark {count_of(len(gaps) - MOST_GAPS, 'more gap')} beyond noise.")
    if "base_rate" in audit.gaps and any(gap.beyond_noise for gap in audit.gaps["base_rate"].groups.values()):
        sentences.append(BASE_RATES_DIFFER)
    if any(each.lopsided for each in classes.values()):
        sentences[1:1] = doubts
    return sentences


def real_gaps(audit: "Audit", scope: str = "") -> Iterator[RealGap]:
    """For each measure, the widest gap and the clearest, if they are beyond noise."""
    for measure in audit.compared:
        real = {name: gap for name, gap in audit.gaps[measure].groups.items() if gap.beyond_noise}
        if real:
            widths = {name: _width(audit, measure, name, gap) for name, gap in real.items()}
            clarity = {name: abs(gap.difference) / (gap.noise or 1e-300) for name, gap in real.items()}
            for name in dict.fromkeys(max(by, key=by.__getitem__) for by in (widths, clarity)):
                sentence = _sentence(scope + _gap_text(audit, measure, name))
                yield RealGap(widths[name], sentence, _burden(audit, measure, name))
    for alone in audit.by_column.values():
        yield from real_gaps(alone, f"{scope}by {listing(alone.group_columns)} alone, ")
    if trial := audit.at_base_rate:
        top = percent(trial.overall.selection_rate)
        yield from real_gaps(trial, f"{scope}if the top {top} by score were selected, ")


def _width(audit: "Audit", measure: str, name: str, gap: Gap) -> float:
    """Of a gap that rests on few cases, only the part beyond noise counts, so that luck does not lead."""
    if measure == "mean_score":
        return 0.0  # scores have units of their own
    sides = (audit.groups[name], audit.groups[audit.reference])
    is_rough = any(side.small or side.estimates[measure].is_rough for side in sides)
    return abs(gap.difference) - (gap.noise if is_rough else 0)


def _gap_text(audit: "Audit", measure: str, name: str) -> str:
    gap = audit.gaps[measure].groups[name]
    own, other = (
        shown(measure, audit.groups[each].estimates[measure].value) for each in (name, audit.reference)
    )
    return (
        f"the {WORDS[measure]} is {own} for {quote(name)} and {other} for {quote(audit.reference)}: "
        f"a gap of {shown_gap(measure, abs(gap.difference))}, "
        f"where noise alone would give up to {shown_gap(measure, gap.noise)}."
    )


def _burden(audit: "Audit", measure: str, name: str) -> str:
    """The rows cannot say whether a prediction is good news, so both cases are spelt out."""
    is_higher = audit.gaps[measure].groups[name].difference > 0
    higher, lower = map(quote, (name, audit.reference) if is_higher else (audit.reference, name))
    if measure == "mae":
        return f"That works against {higher}, whose predictions are further off."
    if measure == "ppv":
        return f"That works against {lower}, for whom a prediction of {quote(audit.positive)} is more often wrong."
    given_more, given_less = (lower, higher) if measure == "fnr" else (higher, lower)
    prediction = "a high prediction" if audit.positive is None else f"a prediction of {quote(audit.positive)}"
    return f"That works against {given_more} if {prediction} is unwelcome, and against {given_less} if it is welcome."


def _doubt(audit: "Audit") -> str:
    """Why finding no gap in these decisions would mean little, if it would."""
    if len(audit.groups) == 1:
        return f"every row is in the group {quote(audit.reference)}, so there is nothing to compare."
    if audit.lopsided:
        rows, selected = audit.overall.rows, audit.overall.tp + audit.overall.fp
        who = {0: "nobody is", rows: "everybody is"}.get(selected, f"{selected:,} of {rows:,} rows are")
        if audit.at_base_rate:
            remedy = "The scores are compared instead."
        else:
            remedy = "Audit scores that tell the rows apart, with a threshold."
        return f"{who} selected, so these decisions say little about the groups. {remedy}"
    if not audit.large_groups:
        return f"there are too few rows or cases to tell whether any group differs from {quote(audit.reference)}."
    return ""


def _all_clear(audit: "Audit") -> str:
    judged = [set(each.large_groups) for each in audit.by_class.values() or [audit]]
    small = [
        name for name in audit.groups if name != audit.reference and name not in set.intersection(*judged)
    ]
    if not small:
        return f"No group differs from {quote(audit.reference)} by more than sampling noise."
    return (
        f"No group differs from {quote(audit.reference)} by more than sampling noise among those large enough "
        f"to judge; there are too few rows or cases to tell for {listing(small)}."
    )


def _unseen(classes: dict[str, "Audit"]) -> Iterator[str]:
    """The widest gap in errors that these rows leave open: among the large groups, and among the small."""
    for are_large in (True, False):
        candidates = [
            (gap.widest_plausible, scope, measure, name)
            for scope, each in classes.items()
            for audit in [each.at_base_rate or each]
            for measure in audit.compared
            for name, gap in audit.gaps[measure].groups.items()
            if measure not in ("ppv", "mean_score")
            and not audit.lopsided
            and (name in audit.large_groups) == are_large
            and is_defined(gap.widest_plausible)
        ]
        if candidates:
            width, scope, measure, name = max(candidates)
            yield _sentence(
                f"{scope}a gap of up to {shown_gap(measure, width)} in the {WORDS[measure]} of {quote(name)} "
                "could have gone unseen."
            )


def _sentence(text: str) -> str:
    return text[0].upper() + text[1:]
