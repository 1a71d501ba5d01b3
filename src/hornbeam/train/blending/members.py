"""The members that join plain boosting in a blend, and the columns that they get."""

from dataclasses import dataclass, replace

import numpy as np

from ...predict.predictions import block_sums
from ...tables.encoding import encode
from ...tables.frames import Frame
from ..boosting.executor import LocalRows, start_boosting
from ..boosting.losses import Loss
from ..boosting.options import BoostingOptions
from ..boosting.rounds import Validation, run
from ..rows import sample_rows
from ..tuning import constants
from ..tuning.boosting_pilot import Fold, Trial
from .crosses import Cross, candidate_crosses, with_crosses

MOST_SHUFFLED_COLUMNS = 50
SHUFFLED_CELLS = 300_000


@dataclass(frozen=True)
class Members:
    rows: LocalRows  # with the derived columns that were chosen
    folds: list[Fold]  # and so are these
    options: list[BoostingOptions]


def further_members(
    frame: Frame, rows: LocalRows, folds: list[Fold], plain: Trial, loss: Loss, seed: int
) -> Members:
    """All have random cuts, which are smoother than chosen ones and err in other ways.

    One is shallow and sees only the columns that proved useful, so noise cannot crowd them out. One is deep.
    Where plain trees soon overfit, a third is heavily penalised.
    """
    useful = _useful_columns(folds, plain, loss)
    crosses = candidate_crosses(rows.table, useful)
    places = {place for cross in crosses for place in cross.places}
    operands = {
        place: encode(rows.table.schema.columns[place], frame.cells(place).take(rows.outcome.rows))
        for place in places
    }
    if len(crosses) > constants.MOST_CROSSES:
        crosses = _best_crosses(crosses, operands, folds[0], _features_of(rows, useful), plain, seed)
    if crosses:
        rows = replace(rows, table=with_crosses(rows.table, rows.outcome, crosses, operands))
        folds = [_crossed(fold, crosses, operands) for fold in folds]
    depth, leaf = (
        plain.options.max_depth,
        max(round(plain.options.min_samples_leaf * constants.RANDOM_LEAF_SHARE), 1),
    )
    random = replace(plain.options, random_cuts=True, min_samples_leaf=leaf)
    shallow = replace(
        random,
        max_depth=max(depth - 1, 2),
        max_features=0.5,
        features=_features_of(rows, useful),
        l2_regularization=random.l2_regularization * 3,
    )
    members = [shallow, replace(random, max_depth=depth + 2, max_features=0.7)]
    if plain.soon_overfits:
        penalty = random.l2_regularization * constants.CAUTIOUS_PENALTY
        members.append(replace(random, max_depth=max(depth, 4), max_features=0.25, l2_regularization=penalty))
    return Members(rows, folds, members)


def _useful_columns(folds: list[Fold], plain: Trial, loss: Loss) -> list[int]:
    """Those whose shuffling clearly costs the validation rows something, the most gainful first."""
    schema = folds[0].training.table.schema
    gains = schema.by_column(np.concatenate([each.gains for each in plain.best_runs]).sum(axis=0))
    ranked = np.argsort(-gains, kind="stable")[:MOST_SHUFFLED_COLUMNS].tolist()
    most = max(SHUFFLED_CELLS // len(schema.features) // len(folds), 300)
    samples = [sample_rows(len(fold.validation.block), most) for fold in folds]
    blocks = [fold.validation.block[rows] for fold, rows in zip(folds, samples, strict=True)]

    def losses(moved: list[int]) -> np.ndarray:
        parts = []
        for fold, rows, block, grown in zip(folds, samples, blocks, plain.best_runs, strict=True):
            own = block[:, moved]
            block[:, moved] = own[np.random.default_rng(0).permutation(len(own))]
            scores = block_sums(grown.ensemble, block) + grown.ensemble.base
            block[:, moved] = own
            parts.append(loss.of(scores.T[None], fold.validation.actual[rows])[0])
        return np.concatenate(parts)

    def is_useful(place: int) -> bool:
        rise = losses(schema.features_from([place])) - before
        return bool(rise.mean() > constants.CLEARLY_USEFUL * rise.std() / np.sqrt(len(rise)))

    before = losses([])
    return ranked[:2] + [place for place in ranked[2:] if gains[place] and is_useful(place)]


def _features_of(rows: LocalRows, columns: list[int]) -> tuple[int, ...]:
    return tuple(rows.table.schema.features_from(columns))


def _best_crosses(
    crosses: list[Cross],
    operands: dict[int, np.ndarray],
    fold: Fold,
    rivals: tuple[int, ...],
    plain: Trial,
    seed: int,
) -> list[Cross]:
    """Those that gain most in a short run beside their `rivals`."""
    assert isinstance(fold.training, LocalRows) and fold.split
    some = sample_rows(fold.training.count, constants.CROSS_TRIAL_ROWS)
    outcome, first = fold.training.outcome.take(some), fold.training.table.codes.columns
    cells = {place: values[fold.split.training[some]] for place, values in operands.items()}
    table = with_crosses(fold.training.table.take(some), outcome, crosses, cells)
    rate, features = 0.3, (*rivals, *range(first, first + len(crosses)))
    options = replace(
        plain.options,
        learning_rate=rate,
        max_depth=min(plain.options.max_depth, 6),
        max_features=0.3,
        features=features,
    )
    rounds = min(max(plain.distance / rate, 5), constants.CROSS_TRIAL_ROUNDS / outcome.target.outputs**0.5)
    trial = run(
        start_boosting(replace(fold.training, table=table, outcome=outcome), options, seed),
        max(int(rounds), 2),
        "",
    )
    gains = trial.gains.sum(axis=0)[first:]
    return [
        crosses[place]
        for place in np.argsort(-gains, kind="stable")[: constants.MOST_CROSSES]
        if gains[place]
    ]


def _crossed(fold: Fold, crosses: list[Cross], operands: dict[int, np.ndarray]) -> Fold:
    assert isinstance(fold.training, LocalRows) and fold.split
    training, testing = fold.split
    cells = {place: values[training] for place, values in operands.items()}
    table = with_crosses(fold.training.table, fold.training.outcome, crosses, cells)
    added = zip(table.schema.derived[-len(crosses) :], crosses, strict=True)
    columns = [
        feature.compute(*(operands[place][testing] for place in cross.places)) for feature, cross in added
    ]
    validation = Validation(np.column_stack([fold.validation.block, *columns]), fold.validation.outcome)
    return Fold(replace(fold.training, table=table), validation, fold.split)
