"""Values that are computed once for each row of a table, and that later ones build on."""

import re
from collections.abc import Callable, Mapping

from ..model.sql import Dialect, grouped

LONGEST_HINT = 40
_ONCE = {"postgresql": "OFFSET 0", "sqlite": "LIMIT 1 OFFSET 0"}
"""Without it, the planner would write a step's expressions out again at each use."""

Results = Callable[[Callable[[str], str]], Mapping[str, str]]
"""The added columns by their quoted names, given how the outer query reaches a step's value."""


class Steps:
    """The table's row is `t` in every step."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._steps: list[dict[str, str]] = [{}]
        self._count = 0

    def name(self, hint: str, value: str) -> str:
        """The name by which later steps know a value. Its number keeps it apart from the table's own."""
        self._count += 1
        name = f"_{self._count}_{re.sub('[^a-z0-9]+', '_', hint.lower())[:LONGEST_HINT]}"
        self._steps[-1][name] = value
        return name

    def next(self) -> None:
        """What is named from here on may use all that was named before."""
        self._steps.append({})

    def select(self, table: str, results: Results) -> str:
        """The table's columns, and then the results."""
        steps = [step for step in self._steps if step]
        last = f"_step_{len(steps)}"
        if self.dialect == "duckdb":
            hidden = ", ".join(name for step in steps for name in step)
            final = f"SELECT t.* EXCLUDE ({hidden}),\n{_listed(results(str))}\nFROM {last} AS t"
            return f"{self._chain(steps, table)}\n{final}"
        if self.dialect == "postgresql":
            joined = f"LATERAL (\n{self._chain(steps, table)}\nSELECT * FROM {last})"
            return f"SELECT t.*,\n{_listed(results(str))}\nFROM {table} AS t CROSS JOIN {joined} AS _steps"
        # SQLite has no lateral join but that of json_each, so the numbers travel in an array.
        places: dict[str, int] = {}
        added = results(
            lambda name: f"json_extract(_steps.value, '$[{places.setdefault(name, len(places))}]')"
        )
        array = grouped([f"json_quote({name})" for name in places], "(", " || ',' || ")
        joined = f"json_each((\n{self._chain(steps, table)}\nSELECT '[[' || {array} || ']]' FROM {last}))"
        return f"SELECT t.*,\n{_listed(added)}\nFROM {table} AS t CROSS JOIN {joined} AS _steps"

    def _chain(self, steps: list[dict[str, str]], table: str) -> str:
        queries = []
        for number, step in enumerate(steps):
            if self.dialect == "duckdb":
                query = f" *,\n{_listed(step)}\nFROM {f'_step_{number}' if number else table} AS t"
            elif number:
                query = f" *,\n{_listed(step)}\nFROM _step_{number} {_ONCE[self.dialect]}"
            else:
                query = f"\n{_listed(step)}\n{_ONCE[self.dialect]}"
            queries.append(f"_step_{number + 1} AS (SELECT{query})")
        return "WITH " + ",\n".join(queries)


def _listed(values: Mapping[str, str]) -> str:
    return ",\n".join(f"  {value} AS {name}" for name, value in values.items())
