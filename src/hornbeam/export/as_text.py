"""A model as an indented outline, or as Graphviz DOT."""

from ..model.fitted import Model
from ..model.paths import walk
from .nodes import NodeFacts

DEEPEST_INDENT = 40


def to_text(model: Model) -> str:
    lines = []
    for number in range(len(model.ensemble)):
        facts = NodeFacts(model, number)
        if len(model.ensemble) > 1:
            lines.append(f"tree {number + 1}")
        for step in walk(model, facts.tree, with_paths=False):
            rule = step.condition.as_trained() if step.condition else "all rows"
            lines.append(f"{indent(step.depth)}{rule}: {facts.caption(step.node)}")
    return "\n".join(lines)


def indent(depth: int) -> str:
    return "|  " * min(depth, DEEPEST_INDENT) + (f"[depth {depth}] " if depth > DEEPEST_INDENT else "")


def to_dot(model: Model) -> str:
    lines = [
        "digraph model {",
        '  node [shape=box, style=rounded, fontname="Helvetica"];',
        '  edge [fontname="Helvetica"];',
    ]
    for number in range(len(model.ensemble)):
        facts = NodeFacts(model, number)
        for step in walk(model, facts.tree, with_paths=False):
            lines.append(f"  t{number}_{step.node} [label={_label(facts.caption(step.node))}];")
            if step.condition:
                lines.append(
                    f"  t{number}_{step.parent} -> t{number}_{step.node} [label={_label(str(step.condition.as_trained()))}];"
                )
    return "\n".join([*lines, "}"])


def _label(text: str) -> str:
    # Graphviz reads backslash escapes and HTML entities even inside quotes.
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'
