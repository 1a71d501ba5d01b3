"""Learning a column's description from its cells, and encoding cells by that description."""

from dataclasses import replace
from itertools import compress, islice

import numpy as np

from ..model.schema import EXACT_INTEGERS, MOST_CLASSES, Column, Level, Schema, Target, rest_label
from ..support.errors import HornbeamError, listing, quote
from ..support.threads import in_order
from .cells import ABSENT, Cells, dates_if_iso, labels_to_read, rows_by_label
from .frames import Frame
from .iso import ISO_DATE
from .levels import UnseenLevels, codes_of

ROWS_WORTH_A_THREAD = 20_000
MANY_COLUMNS = 32


def describe(name: str, cells: Cells) -> Column:
    """All that encoding needs to know. The range is added when the column is coded."""
    if cells.kind == "category":
        counts = rows_by_label(cells.values, len(cells.labels))
        used = dict.fromkeys(compress(cells.labels, counts[1:].tolist()))
        levels = tuple(sorted(used, key=level_order if len(set(map(type, used))) > 1 else None))
        return Column(name, "category", levels, has_missing=bool(counts[0]))
    return Column(name, cells.kind, origin=_origin(name, cells), utc=cells.utc, clock=cells.clock)


def level_order(level: Level) -> tuple[bool, Level]:
    return isinstance(level, str), level


def _origin(name: str, cells: Cells) -> int:
    if cells.values.dtype.kind not in "iu" or cells.values.itemsize < 8:
        return 0
    present = cells.values if cells.missing is None else cells.values[~cells.missing]
    low, high = (int(present.min()), int(present.max())) if len(present) else (0, 0)
    if max(-low, high) <= EXACT_INTEGERS:
        return 0
    if high - low <= EXACT_INTEGERS:
        return low
    distinct = np.unique(present)
    if len(merged := np.flatnonzero(np.diff(distinct.astype(np.float64)) == 0)):
        raise HornbeamError(
            f"Column {quote(name)} spans so wide a range that {distinct[merged[0]]} and "
            f"{distinct[merged[0] + 1]} cannot be told apart. Treat it as a category, or cast it to floats."
        )
    return 0


def encode(column: Column, cells: Cells) -> np.ndarray:
    """The cells as float64, in the encoding that `Column` describes. The result may share their memory."""
    if column.kind == "category":
        cells = cells.as_category()
        wanted, codes = labels_to_read(cells.values, len(cells.labels)), np.zeros(len(cells.labels) + 1)
        codes[:-1][wanted] = codes_of(column, list(compress(cells.labels, wanted.tolist())))
        return codes.take(cells.values)
    if column.kind == "date" and cells.kind == "category":
        cells = dates_if_iso(cells)
    if cells.kind != column.kind:
        if cells.is_missing().all():
            return np.full(len(cells.values), np.nan)
        if column.kind == "number" and cells.labels == (False, True):
            return np.where(cells.values == ABSENT, np.nan, cells.values)
        holds = {"category": "text", "number": "numbers", "date": "dates"}
        strangers = (label for label in cells.labels if not ISO_DATE.fullmatch(str(label)))
        example = "".join(f" such as {quote(label)}" for label in islice(strangers, 1))
        raise HornbeamError(
            f"Column {quote(column.name)} holds {holds[cells.kind]}{example}, but the model was fitted on "
            f"{holds[column.kind]} there. Convert the column first."
        )
    values = _from_origin(cells.values, column.origin)
    return values if cells.missing is None else np.where(cells.missing, np.nan, values)


def _from_origin(values: np.ndarray, origin: int) -> np.ndarray:
    if not origin:
        return values.astype(np.float64, copy=False)
    rough = values.astype(np.float64) - origin
    if values.dtype.kind == "f":
        return rough
    # Subtraction modulo 2**64 is exact wherever the true difference is small.
    exact = (values.astype(np.uint64) - np.uint64(origin % 2**64)).view(np.int64)
    return np.where(np.abs(rough) < 2.0**62, exact, rough)


def _match_columns(schema: Schema, frame: Frame, asker: str) -> list[int]:
    """Where each of the schema's columns is in the frame: by name when both have names."""
    if schema.named and frame.named:
        places = {name: place for place, name in enumerate(frame.names)}
        if absent := [name for name in schema.names if name not in places]:
            raise HornbeamError(f"The model needs columns that the data lacks: {listing(absent)}.")
        return [places[name] for name in schema.names]
    if len(frame.names) != len(schema.columns):
        raise HornbeamError(
            f"X has {len(frame.names)} features, but {asker} is expecting {len(schema.columns)} features "
            "as input."
        )
    return list(range(len(schema.columns)))


def encode_frame(
    schema: Schema, frame: Frame, threads: int, asker: str = "the model", unseen: UnseenLevels | None = None
) -> np.ndarray:
    """A (rows, columns) matrix of any numeric dtype and order. Levels that the schema lacks are counted in `unseen`."""
    places = _match_columns(schema, frame, asker)
    if frame.matrix is not None and schema.is_plain:
        return frame.matrix
    is_large = frame.rows > ROWS_WORTH_A_THREAD

    def encoded(place: int) -> np.ndarray:
        column, cells = schema.columns[place], frame.cells(places[place])
        values = encode(column, cells)
        if unseen and column.kind == "category" and values.max(initial=0) == column.unseen_code:
            unseen.add(column, cells, values == column.unseen_code)
        return values

    if frame.stack and frame.is_number and len(places) > MANY_COLUMNS:
        is_number = frame.is_number()
        others = [
            place
            for place, column in enumerate(schema.columns)
            if not (column.is_plain and is_number[places[place]])
        ]
        if len(others) * 4 < len(places):
            return frame.stack(places, {places[place]: encoded(place) for place in others})
    matrix = np.empty((frame.rows, len(places)), order="F")

    def fill(place: int) -> None:
        matrix[:, place] = encoded(place)

    list(in_order(fill, range(len(places)), threads if is_large else 1))
    return matrix


def encode_target(name: str, cells: Cells, classify: bool) -> tuple[Target, np.ndarray]:
    """The target's description, and its values or class numbers as float64."""
    if missing := np.count_nonzero(cells.is_missing()):
        raise HornbeamError(
            f"The target {quote(name)} contains NaN or is missing in {missing:,} rows. Drop them first."
        )
    if classify:
        cells = cells.as_category()
        column = describe(name, cells)
        if len(column.levels) > MOST_CLASSES:
            raise HornbeamError(
                f"The target {quote(name)} has {len(column.levels):,} classes; "
                f"the limit is {MOST_CLASSES:,}. Check that it is the right column."
            )
        return Target(name, column.levels), encode(column, cells) - 1
    if cells.kind != "number" and cells.labels != (False, True):
        raise HornbeamError(
            f"The target {quote(name)} does not hold numbers. Use a classifier, or convert it."
        )
    values = np.array(encode(Column(name, "number"), cells))
    if np.isinf(values).any():
        raise HornbeamError(f"The target {quote(name)} contains infinity. Drop or cap those rows.")
    return Target(name), values


def against_the_rest(target: Target, cells: Cells) -> Cells:
    """A table's labels as the two classes of a target that sets one of many against the rest, if it does."""
    if len(target.classes) != 2:
        return cells
    ones = [label for label in target.classes if rest_label(label) in target.classes]
    if not ones:
        return cells
    one, rest = ones[0], rest_label(ones[0])
    return replace(cells, labels=tuple(one if str(label) == one else rest for label in cells.labels))


def encode_actual(target: Target, cells: Cells) -> np.ndarray:
    """Known outcomes, in the encoding of a fitted model's target."""
    found, values = encode_target(target.name, cells, bool(target.classes))
    if not target.classes:
        return values
    column = Column(target.name, "category", target.classes)
    places = encode(column, Cells("category", np.arange(len(found.classes)), found.classes)) - 1
    strangers = [found.classes[number] for number in np.flatnonzero(places == len(target.classes))]
    if strangers:
        raise HornbeamError(
            f"The target holds classes that the model never saw: {listing(strangers)}. "
            f"It knows {listing(target.classes)}."
        )
    return places[values.astype(np.intp)]
