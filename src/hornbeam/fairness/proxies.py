"""Input columns that give the group away."""

from collections.abc import Iterable

import numpy as np

from ..model.decision import Groups
from ..model.schema import Column, Target
from ..screening.judge import Judge
from ..screening.profile import bins_of
from ..train.rows import sample_rows
from .audit_result import Proxy

SAMPLE_ROWS = 20_000
LEAST_AUC = 0.6
MOST_PROXIES = 8


def find_proxies(inputs: Iterable[tuple[Column, np.ndarray]], groups: Groups) -> list[Proxy]:
    """`inputs` are encoded columns. Each of the larger groups is guessed against the rest."""
    rows = sample_rows(len(groups.of_row), SAMPLE_ROWS)
    members = groups.of_row[rows]
    sizes = np.bincount(members)
    larger = [
        group for group in np.argsort(-sizes, kind="stable")[:4] if sizes[group] >= max(0.05 * len(rows), 20)
    ]
    judges = [
        Judge(Target("group", (False, True)), (members == group) * 1.0, members)
        for group in larger[: 1 if len(sizes) == 2 else None]
    ]
    fewest = min((min(sizes[group], len(rows) - sizes[group]) for group in larger), default=0)
    least = max(LEAST_AUC, 0.5 + 1.2 / np.sqrt(fewest + 1))  # above what chance gives so few rows
    proxies = []
    for column, values in inputs:
        if column.name not in {each.name for each in groups.columns}:
            bins = values[rows].astype(np.intp) if column.kind == "category" else bins_of(values[rows])
            proxies.append(Proxy(column.name, max((judge.score(bins) for judge in judges), default=0.5)))
    proxies.sort(key=lambda proxy: -proxy.auc)
    return [proxy for proxy in proxies[:MOST_PROXIES] if proxy.auc >= least]
