"""What scikit-learn callers pass as X, y, weights and categorical columns."""

import re
from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array, column_or_1d

from ..model.schema import Schema, Target
from ..support.checks import check, is_word
from ..support.errors import HornbeamError, quote, suggest
from ..support.progress import notify
from ..tables.cells import Cells, cells_of
from ..tables.encoding import encode_actual
from ..tables.frames import Frame, frame_of, is_frame
from ..tables.records import is_pandas_series
from ..train.binning.sparse import SparseFrame
from ..train.boosting.given_rows import GivenRows
from ..train.exposure import exposed_rows, multipliers

_DATE_LIKE = re.compile(r"\d{1,4}[-/.]\w{1,3}[-/.]\d{2,4}")


def read_inputs(X: Any) -> Frame:
    if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind != "c":
        return frame_of(X)
    if issparse(X):
        return SparseFrame.of(
            check_array(X, accept_sparse=("csc", "csr"), ensure_all_finite=False, input_name="X")
        )
    if isinstance(X, Mapping) or is_pandas_series(X):
        raise HornbeamError(
            f"X must be a table, not a {type(X).__name__}. Make a data frame of it, "
            "or to predict for one record, call predict_one."
        )
    if not is_frame(X):
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US":
            X = np.array(X, object)  # or numbers would turn into text
        return frame_of(check_array(X, dtype=None, ensure_all_finite=False, input_name="X"))
    frame = frame_of(X)
    if not frame.rows or not frame.names:
        raise HornbeamError(
            f"X has {frame.rows} rows and {len(frame.names)} columns; it needs at least one of each."
        )
    return frame


def read_column(values: Any, name: str, rows: int) -> Cells:
    if not hasattr(values, "dtype") or len(getattr(values, "shape", ())) != 1:
        array = np.asarray(values)
        mixed = isinstance(values, list | tuple) and array.dtype.kind == "U"
        values = column_or_1d(np.array(values, object) if mixed else array, warn=True, input_name=name)
    if len(values) != rows:
        raise HornbeamError(f"X has {rows:,} rows but {name} has {len(values):,}. They must match.")
    return cells_of(values, name)


def read_labels(y: Any, rows: int, classify: bool) -> Cells:
    if y is None:
        raise HornbeamError("This estimator requires y to be passed, but the target y is None.")
    cells = read_column(y, "y", rows)
    if classify and cells.values.dtype.kind == "f" and cells.kind == "number":
        if np.isinf(cells.values).any():
            raise HornbeamError("The target y contains infinity. Drop those rows.")
        if (np.rint(cells.values) != cells.values)[~cells.is_missing()].any():
            raise HornbeamError(
                "Unknown label type: continuous. The target y holds fractions, so use a regressor."
            )
    return cells


class Rows(NamedTuple):
    """Validation rows, as `fit` was given them."""

    X: Any
    y: Any
    sample_weight: Any = None
    exposure: Any = None


def read_validation(target: Target, given: Rows) -> GivenRows:
    frame = read_inputs(given.X)
    actual = encode_actual(target, read_column(given.y, "y_val", frame.rows))
    weights = read_weights(given.sample_weight, None, target, actual, "sample_weight_val")
    exposure = read_exposure(given.exposure, frame, "exposure_val")
    return GivenRows(frame, actual, only_exposed(weights, exposure, target, actual), exposure=exposure)


def read_exposure(exposure: Any, frame: Frame, name: str, may_be_missing: bool = False) -> np.ndarray | None:
    """From a column's name, one number or a value for each row."""
    if exposure is None:
        return None
    if isinstance(exposure, str):
        if exposure not in frame.names:
            raise HornbeamError(
                f"The exposure is in column {quote(exposure)}, which the data lacks. "
                f"Add it, or pass the values as {name}."
            )
        cells = frame.cells(frame.names.index(exposure))
    else:
        cells = read_column(
            np.full(frame.rows, exposure) if np.isscalar(exposure) else exposure, name, frame.rows
        )
    return multipliers(cells, "The exposure", may_be_missing)


def only_exposed(
    weights: np.ndarray | None, exposure: np.ndarray | None, target: Target, values: np.ndarray
) -> np.ndarray | None:
    """The weights, with zero where the exposure is."""
    if exposure is None:
        return weights
    weights = np.ones(len(values)) if weights is None else weights
    return weights * exposed_rows(exposure, values * (weights > 0), target.name)


def without_column(frame: Frame, name: str) -> Frame:
    places = [place for place, each in enumerate(frame.names) if each != name]
    if not places:
        raise HornbeamError(f"X has no column to learn from beside {quote(name)}.")
    return Frame(
        [frame.names[place] for place in places], True, frame.rows, lambda at: frame.column(places[at])
    )


def read_weights(
    sample_weight: Any, class_weight: Any, target: Target, values: np.ndarray, name: str = "sample_weight"
) -> np.ndarray | None:
    weights = None
    if sample_weight is not None:
        weights = np.asarray(sample_weight, np.float64)
        if weights.ndim and weights.shape != values.shape:
            raise HornbeamError(f"{name} has shape {weights.shape}, but there are {len(values):,} rows.")
        weights = np.broadcast_to(weights, values.shape)
    if class_weight is None:
        return weights
    valid = is_word(class_weight, "balanced") or isinstance(class_weight, Mapping)
    check("class_weight", class_weight, valid, 'None, "balanced" or a dict')
    classes = values.astype(np.intp)
    if class_weight == "balanced":
        totals = np.bincount(classes, weights)
        by_class = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
    else:
        # A fold may lack a class, so an unknown key is a mistake only if some class has no weight.
        if (unknown := set(class_weight) - set(target.classes)) and set(target.classes) - set(class_weight):
            label = str(unknown.pop())
            raise HornbeamError(
                f"class_weight names no class: {quote(label)}. {suggest(label, map(str, target.classes))}"
            )
        by_class = np.array([class_weight.get(label, 1.0) for label in target.classes], np.float64)
    return by_class[classes] * (1.0 if weights is None else weights)


def read_categorical(features: Any, frame: Frame) -> set[int]:
    """`categorical_features` as positions. It may hold names, positions or one flag for each column."""
    if features is None or is_word(features, "from_dtype"):
        return set()
    check("categorical_features", features, np.ndim(features) == 1, "a list of names, positions or flags")
    columns = len(frame.names)
    if np.asarray(features).dtype == bool:
        check("categorical_features", features, len(features) == columns, f"{columns} flags")
        return set(np.flatnonzero(features).tolist())
    places = set()
    for feature in features:
        if isinstance(feature, Integral) and 0 <= int(feature) < columns:
            places.add(int(feature))
        elif feature in frame.names:
            places.add(frame.names.index(feature))
        else:
            raise HornbeamError(
                f"categorical_features names no column: {quote(feature)}. "
                f"{suggest(str(feature), frame.names)}"
            )
    return places


def notify_of_text_dates(schema: Schema, categorical: set[int]) -> None:
    for place, column in enumerate(schema.columns):
        is_wide = column.kind == "category" and not column.is_set and place not in categorical
        if is_wide and all(_DATE_LIKE.match(str(level)) for level in column.levels):
            notify(
                f"Column {quote(column.name)} holds dates as text, such as {quote(column.levels[0])}, so each is a "
                "level and no later date is known. Convert it to dates, or read the file with read_table."
            )


def notify_of_constrained_class(target: Target, monotonic_cst: Any) -> None:
    if monotonic_cst is not None and len(target.classes) == 2 and target.positive == 0:
        first, second = map(quote, target.classes)
        notify(
            f"As in scikit-learn, monotonic_cst acts on the probability of {second}: as a column rises, "
            f"1 lets {first} only get less likely, and -1 only more likely. Explanations speak of {first}."
        )
