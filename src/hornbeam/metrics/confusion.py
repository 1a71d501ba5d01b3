"""The confusion matrix, in a form that suits the number of classes."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..model.schema import Level
from ..support.description import Block, Table, View
from ..support.text import percent

MOST_CLASSES_SPELT_OUT = 3
MOST_CLASSES_AS_TEXT = 12
MOST_CLASSES_DRAWN = 30
MOST_CONFUSIONS = 8
LONGEST_HEADING = 12


def describe_confusions(classes: Sequence[Level], confusion: np.ndarray, caption: str) -> Iterator[Block]:
    labels = [str(label) for label in classes]
    wrong = confusion - np.diag(np.diag(confusion))
    if len(labels) > MOST_CLASSES_AS_TEXT:
        yield _commonest(labels, wrong, confusion.sum(axis=1))
    drawn = np.sort(np.argsort(-wrong.sum(axis=0) - wrong.sum(axis=1), kind="stable")[:MOST_CLASSES_DRAWN])
    data = {
        "caption": caption,
        "classes": len(labels),
        "labels": [labels[place] for place in drawn],
        "counts": confusion[np.ix_(drawn, drawn)].tolist(),
        "most_hits": max(int(confusion.diagonal().max()), 1),
        "most_errors": int(wrong.max()),
        "compact": len(labels) > MOST_CLASSES_SPELT_OUT,
    }
    yield View(
        "confusion",
        data,
        str(_matrix(labels, confusion, caption)) if len(labels) <= MOST_CLASSES_AS_TEXT else "",
    )


def _matrix(labels: list[str], confusion: np.ndarray, caption: str) -> Table:
    if len(labels) <= MOST_CLASSES_SPELT_OUT:
        head = ["", *(f"predicted {label}" for label in labels)]
        labels = [f"actual {label}" for label in labels]
    else:
        head = ["actual \\ predicted", *(label[:LONGEST_HEADING] for label in labels)]
    rows = [[label, *(f"{count:,}" for count in row)] for label, row in zip(labels, confusion, strict=True)]
    return Table(rows, head, caption)


def _commonest(labels: list[str], wrong: np.ndarray, totals: np.ndarray) -> Table:
    cells = np.argwhere(wrong)
    commonest = cells[np.argsort(-wrong[wrong > 0], kind="stable")[:MOST_CONFUSIONS]]
    rows = [
        (
            labels[actual],
            labels[said],
            f"{wrong[actual, said]:,}",
            percent(wrong[actual, said] / totals[actual]),
        )
        for actual, said in commonest
    ]
    return Table(
        rows, ("actual", "predicted", "rows", "of that class"), "The most common confusions:", left=(0, 1)
    )
