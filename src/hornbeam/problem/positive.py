"""Choosing the class that results speak of."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..model.schema import Level, Target, rest_label
from ..tables.reading.names import find_name, fold, resolve_name

YES = frozenset({"1", "true", "t", "yes", "y", "positive", "pos"})


def find_class(classes: Sequence[Level], wanted: object) -> int:
    if wanted in classes:
        return classes.index(wanted)
    names = [str(label) for label in classes]
    spelt = find_name(str(wanted).removesuffix(".0"), names)
    return names.index(spelt if spelt is not None else resolve_name(str(wanted), names, "class"))


def default_positive(classes: Sequence[Level], actual: np.ndarray) -> int:
    """Of two classes: the one that says yes, else the rarer."""
    saying_yes = [place for place, label in enumerate(classes) if fold(str(label)) in YES]
    if not saying_yes:
        return int(np.count_nonzero(actual) * 2 <= len(actual))
    are_numbers = all(isinstance(label, int | float) for label in classes)
    return 1 if are_numbers else saying_yes[0]


def with_positive(target: Target, actual: np.ndarray, wanted: object) -> tuple[Target, np.ndarray]:
    """Naming one of many classes sets it against the rest."""
    classes = target.classes
    if len(classes) == 2:
        place = default_positive(classes, actual) if wanted is None else find_class(classes, wanted)
        return replace(target, positive=place), actual
    if wanted is None:
        return target, actual
    place = find_class(classes, wanted)
    label = classes[place]
    return Target(target.name, (rest_label(label), str(label))), (actual == place).astype(np.float64)
