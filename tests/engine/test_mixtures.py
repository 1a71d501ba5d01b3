"""Random mixtures of awkward columns, targets, weights and settings. With bounds checks on, a stray index fails."""

import numpy as np
import pytest

import hornbeam as hb


def awkward_table(random, rows, classes):
    """The column at place 3 is for use as a category."""
    X = np.column_stack(
        [
            random.normal(size=rows),
            random.standard_cauchy(rows),
            random.integers(random.choice([2, 64, 65, 300]), size=rows),
            random.integers(random.choice([3, 62, 63, 900]), size=rows),
            random.normal(size=rows) * (random.random(rows) < 0.05),
        ]
    )
    y = X[:, 0] + random.standard_cauchy(rows) * random.choice([0.01, 1])
    if classes:
        y = (y.argsort().argsort() / rows) ** random.choice([1, 8]) * classes // 1
    X[random.random(X.shape) < random.choice([0, 0.01, 0.7])] = np.nan
    return X, y


@pytest.mark.parametrize("family", ["DecisionTree", "RandomForest", "ExtraTrees", "GradientBoosting"])
@pytest.mark.parametrize("seed", range(15))
def test_predictions_are_sound_and_the_same_on_any_number_of_threads(family, seed):
    random = np.random.default_rng(seed)
    rows, classes = random.choice([70, 900, 12_000]), random.choice([0, 2, 3, 9, 70])
    X, y = awkward_table(random, rows, classes)
    weights = [None, random.integers(4, size=rows), random.random(rows)][seed % 3]
    settings = {"min_samples_leaf": [1, 7, "auto"][seed // 5], "categorical_features": [3], "random_state": 0}
    if family != "DecisionTree":
        settings["n_estimators"] = 3
    kind = getattr(hb, family + ("Classifier" if classes else "Regressor"))
    models = (kind(**settings, n_jobs=threads).fit(X, y, weights) for threads in (1, 2))
    first, second = (model.predict_proba(X) if classes else model.predict(X) for model in models)
    assert np.isfinite(first).all() and (first == second).all()
    assert not classes or first.sum(axis=1) == pytest.approx(1)
