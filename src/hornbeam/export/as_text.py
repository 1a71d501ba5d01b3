"""A model as an indented outline, or as Graphviz DOT."""

from ..explain.scorecard import scorecard_sheet
from ..explain.shapes import shapes_of
from ..model.fitted import Model
from ..model.paths import walk
from ..support.errors import printable, quote
from .nodes import NodeFacts

DEEPEST_INDENT = 40


def preamble(model: Model) -> list[str]:
    """What a reader needs besides the trees."""
    ensemble, lines = model.ensemble, []
    if not ensemble.averaged and not model.slopes:
        base = ", ".join(f"{value:.6g}" for value in ensemble.base)
        lines.append(f"score = {base} + the leaves reached; link: {model.link}")
        if classes := model.target.classes[model.link == "logistic" :]:
            lines.append(
                f"a higher score means {', '.join(map(quote, classes))}" + ", in turn" * (len(classes) > 1)
            )
    return lines + _threshold_lines(model)


def _threshold_lines(model: Model) -> list[str]:
    if not (rule := model.thresholds):
        return []
    positive = quote(model.target.classes[model.target.positive])
    return [
        f"{printable(name) if rule.columns else 'all rows'}: decide {positive} from a probability of {threshold}"
        for name, threshold in rule.by_name().items()
    ]


def to_text(model: Model) -> str:
    if model.additive:
        tables = str(scorecard_sheet(model)) if model.additive.scale else shapes_of(model).in_full()
        return "\n\n".join([tables, *_threshold_lines(model)])
    lines = preamble(model)
    for number in range(len(model.ensemble)):
        facts = NodeFacts(model, number)
        if len(model.ensemble) > 1:
            lines.append(f"tree {number + 1}")
        for step in walk(model, facts.tree, with_paths=False):
            lines.append(f"{indent(step.depth)}{step.rule}: {facts.caption(step.node)}")
    return "\n".join(lines)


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
