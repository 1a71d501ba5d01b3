"""A scorecard in SQL, worked as by hand: each column's line, the total of their points, and the reason codes."""

from collections.abc import Iterable

from ..model.fitted import Model
from ..model.reason_codes import USUAL_REASONS, CodedCard, Line
from ..model.scorecard import score_by_total
from ..model.sql import extreme, grouped, literal, looked_up
from .sql_inputs import Inputs


def card_steps(model: Model, inputs: Inputs) -> tuple[list[str], dict[str, str]]:
    """The score, and the names of the steps' values that are added to the table, by their labels."""
    card, steps = CodedCard(model), inputs.steps
    cases = [
        inputs.look_up([(line.condition, literal(line.code)) for line in lines.values()])
        for lines in card.lines
    ]
    steps.next()
    codes = [steps.name("line", case) for case in cases]
    points, ranks = [], []
    for code, lines, own in zip(codes, card.lines, card.ranks, strict=True):
        points.append(_by_code(code, ((line, line.points) for line in lines.values())))
        ranks.append(_by_code(code, ((line, own[cell]) for cell, line in lines.items())))
    steps.next()
    added = {"points": steps.name("points", grouped([str(card.start), *points], "(", "\n    + "))}
    ranks, rank, no_reason = [steps.name("rank", each) for each in ranks], "-1", len(card.reasons)
    for number in range(1, USUAL_REASONS + 1):
        later = [f"CASE WHEN {each} > {rank} THEN {each} ELSE {no_reason} END" for each in ranks]
        steps.next()
        rank = added[f"reason_code_{number}"] = steps.name("reason", extreme("least", later, steps.dialect))
    steps.next()
    reasons = [(rank, literal(line.code)) for rank, line in enumerate(card.reasons)]
    for label in list(added)[1:]:
        added[label] = steps.name("code", looked_up(added[label], reasons, "NULL"))
    even, slope = map(inputs.real, score_by_total(model))
    return [f"({even} - {added['points']}) * {slope}"], added


def _by_code(code: str, numbers: Iterable[tuple[Line, int]]) -> str:
    return looked_up(code, ((line.code, str(number)) for line, number in numbers), "NULL")
