"""A boosted model's predictions, which guide the search: they are the outcomes less most of their noise."""

import numpy as np

from ..model.schema import Column, Target
from ..predict.predictions import predict_outcome
from ..tables.cells import Cells
from ..tables.encoding import encode_frame
from ..tables.frames import Frame
from ..train.boosting.options import BoostingOptions
from ..train.fit import fit_model
from ..train.outcome import outcome_of
from .columns import Encoded

FEWEST_ROUNDS, MOST_ROUNDS = 50, 100
ROWS_PER_ROUND = 100
DEPTH = 6
RATE = 0.08
LEAF_ROWS = 20
L2 = 3.0
ROW_SHARE, COLUMN_SHARE = 0.7, 0.5


def guiding_predictions(
    table: Encoded, columns: list[Column], signal: np.ndarray, is_class: bool, seed: int, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """A prediction of `signal` for each row, and each column's importance."""

    def cells(place: int) -> Cells:
        column = columns[place]
        if column.kind == "category":
            return Cells("category", table[column] - 1, column.levels)
        return Cells("number", table[column])

    frame = Frame([column.name for column in columns], True, table.rows, cells)
    options = BoostingOptions(
        n_estimators=min(max(table.rows // ROWS_PER_ROUND, FEWEST_ROUNDS), MOST_ROUNDS),
        learning_rate=RATE,
        max_depth=DEPTH,
        min_samples_leaf=min(LEAF_ROWS, table.rows // 10 + 1),
        l2_regularization=L2,
        subsample=ROW_SHARE,
        max_features=COLUMN_SHARE,
    )
    outcome = outcome_of(Target("signal", (0, 1) if is_class else ()), signal)
    model = fit_model(frame, outcome, options, seed, threads).model
    predicted = predict_outcome(model, encode_frame(model.schema, frame, threads), threads)
    return predicted[:, 1] if is_class else predicted, model.importances
