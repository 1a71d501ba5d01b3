"""A model as an indented outline, or as Graphviz DOT."""

from ..model.fitted import Model
from ..model.paths import walk
from ..support.errors import printable, quote
from .nodes import NodeFacts

DEEPEST_INDENT = 40


def preamble(model: Model) -> list[str]:
    """What a reader needs besides the trees."""
    ensemble, lines = model.ensemble, []
    if model.method == "boosting" and not model.slopes:
        base = ", ".join(f"{value:.6g}" for value in ensemble.base)
        lines.append(f"score = {base} + the leaves reached; link: {model.link}")
    if model.thresholds:
        positive = quote(model.target.classes[model.target.positive])
        for name, threshold in model.thresholds.by_name().items():
            who = printable(name) if model.thresholds.columns else "all rows"
            lines.append(f"{who}: decide {positive} from a probability of {threshold}")
    return lines


def to_text(model: Model) -> str:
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
