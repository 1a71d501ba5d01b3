"""A model as an indented outline, or as Graphviz DOT."""

from collections.abc import Iterator

from ..model.fitted import Model
from ..model.paths import walk
from ..model.term_text import all_levels, entry_text, is_reachable
from ..model.terms import Term
from ..support.errors import count_of, printable, quote
from .nodes import NodeFacts

DEEPEST_INDENT = 40


def preamble(model: Model) -> list[str]:
    """What a reader needs besides the trees."""
    ensemble, lines = model.ensemble, []
    if not ensemble.averaged and not model.slopes:
        base = ", ".join(str(value) if model.additive else f"{value:.6g}" for value in ensemble.base)
        added = "one line of each term" if model.additive else "the leaves reached"
        lines.append(f"score = {base} + {added}; link: {model.link}")
        if classes := model.target.classes[model.link == "logistic" :]:
            lines.append(
                f"a higher score means {', '.join(map(quote, classes))}" + ", in turn" * (len(classes) > 1)
            )
    if model.thresholds:
        positive = quote(model.target.classes[model.target.positive])
        for name, threshold in model.thresholds.by_name().items():
            who = printable(name) if model.thresholds.columns else "all rows"
            lines.append(f"{who}: decide {positive} from a probability of {threshold}")
    return lines


def to_text(model: Model) -> str:
    lines = preamble(model)
    if model.additive:
        for term in model.additive.terms:
            lines += _term_lines(model, term)
        return "\n".join(lines)
    for number in range(len(model.ensemble)):
        facts = NodeFacts(model, number)
        if len(model.ensemble) > 1:
            lines.append(f"tree {number + 1}")
        for step in walk(model, facts.tree, with_paths=False):
            lines.append(f"{indent(step.depth)}{step.rule}: {facts.caption(step.node)}")
    return "\n".join(lines)


def _term_lines(model: Model, term: Term) -> Iterator[str]:
    yield printable(term.name(model.schema))
    listed = set[str]()  # a pair's entries repeat their levels
    cells = zip(term.conditions(model.schema), term.values.tolist(), term.errors, term.rows, strict=True)
    for conditions, values, errors, rows in cells:
        if is_reachable(conditions):
            bands = (f" \u00b1{error:.2g}" if error else "" for error in errors)
            added = ", ".join(f"{value:+}{band}" for value, band in zip(values, bands, strict=True))
            yield f"{indent(1)}{entry_text(conditions)}: {added} ({count_of(int(rows), 'row')})"
            for condition in conditions:
                if (levels := all_levels(condition)) and levels not in listed:
                    listed.add(levels)
                    yield f"{indent(2)}{printable(condition.column.name)} in full: {levels}"


def indent(depth: int) -> str:
    return "|  " * min(depth, DEEPEST_INDENT) + (f"[depth {depth}] " if depth > DEEPEST_INDENT else "")


def to_dot(model: Model) -> str:
    lines = [
        "digraph model {",
        '  node [shape=box, style=rounded, fontname="Helvetica"];',
        '  edge [fontname="Helvetica"];',
    ]
    lines += [
        f"  note{place} [shape=note, label={_label(line)}];" for place, line in enumerate(preamble(model))
    ]
    for number in range(len(model.ensemble)):
        facts = NodeFacts(model, number)
        for step in walk(model, facts.tree, with_paths=False):
            lines.append(f"  t{number}_{step.node} [label={_label(facts.caption(step.node))}];")
            if step.condition:
                rule = _label(step.rule)
                lines.append(f"  t{number}_{step.parent} -> t{number}_{step.node} [label={rule}];")
    return "\n".join([*lines, "}"])


def _label(text: str) -> str:
    # Graphviz reads backslash escapes and HTML entities even inside quotes.
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'
