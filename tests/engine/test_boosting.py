import numpy as np
import pytest
from samples import error_of, mixed, numeric, outcome
from sklearn import ensemble, metrics

import hornbeam as hb
from hornbeam.predict import sweep as sweeping
from hornbeam.train.boosting import workspace


@pytest.mark.parametrize("seed", range(30))
def test_one_round_takes_the_best_newton_step(seed):
    random = np.random.default_rng(seed)
    X, y, l2, leaf = (
        random.integers([2, 3, 40], size=(3000, 3)) * 1.0,
        random.normal(size=3000),
        seed % 3 * 50.0,
        [1, 70, 900][seed % 4 % 3],
    )
    X[random.random(X.shape) < 0.1 * (seed % 2)] = np.nan
    model = hb.GradientBoostingRegressor(
        1, max_depth=1, learning_rate=1, l2_regularization=l2, min_samples_leaf=leaf
    ).fit(X, y)
    residuals = y - y.mean()

    def gain(left):
        return sum(residuals[side].sum() ** 2 / (side.sum() + l2) for side in (left, ~left))

    sides = [
        (column <= value) | (np.isnan(column) & missing)
        for column in X.T
        for value in range(40)
        for missing in (False, True)
    ]
    left = model.apply(X)[:, 0] == 1
    assert gain(left) == pytest.approx(
        max(gain(side) for side in sides if leaf <= side.sum() <= 3000 - leaf), rel=1e-3
    )
    assert model.predict(X)[left][0] == pytest.approx(
        y.mean() + residuals[left].sum() / (left.sum() + l2), abs=1e-5
    )


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"loss": "huber"},
        {"loss": "quantile", "quantile": [0.2, 0.8]},
        {"subsample": 0.5, "max_features": 0.5},
        {"max_depth": None},
        {"classes": 3},
    ],
    ids=str,
)
def test_any_number_of_threads_gives_the_same_bits(settings, monkeypatch):
    monkeypatch.setattr(workspace, "ROWS_FOR_EACH_CELL", 1)
    settings = dict(settings)
    X, y = mixed(1500, classes := settings.pop("classes", 0))
    family = hb.GradientBoostingClassifier if classes else hb.GradientBoostingRegressor
    assert (
        len(
            {
                family(12, min_samples_leaf=2, n_jobs=threads, random_state=0, **settings).fit(X, y).to_json()
                for threads in (1, 2, 3)
            }
        )
        == 1
    )


def test_leaves_hold_the_rows_that_they_say():
    X, y = numeric(4000, classes=2)
    model = hb.GradientBoostingClassifier(40, max_depth=9, min_samples_leaf=17, learning_rate=0.5).fit(X, y)
    for number, leaves in enumerate(model.apply(X).T):
        tree = model.model_.ensemble.tree(number)
        counts = np.bincount(leaves, minlength=len(tree.nodes))[tree.is_leaf]
        assert (counts == tree.stats["rows"][tree.is_leaf]).all() and counts.min() >= 17


@pytest.mark.parametrize("classes", [0, 3])
def test_sweeping_and_walking_give_the_same_bits(classes, monkeypatch):
    X, y = mixed(2000, classes)
    X = X.with_columns(some=(X["wide"].cast(str).str.slice(1).cast(int) % 61).cast(str))
    model = (hb.GradientBoostingClassifier if classes else hb.GradientBoostingRegressor)(
        15, min_samples_leaf=3
    ).fit(X[:1200], y[:1200])
    new = X.with_columns(
        X["some"].scatter(range(0, 2000, 7), "new"), X["level"].scatter(range(0, 2000, 5), "new")
    )
    swept = outcome(model, new)
    monkeypatch.setattr(sweeping, "FEWEST_ROWS", 10**9)
    assert (outcome(model, new) == swept).all()


@pytest.mark.parametrize(
    ("settings", "loss"),
    [
        ({"loss": "squared_error"}, metrics.mean_squared_error),
        ({"loss": "absolute_error"}, metrics.mean_absolute_error),
        ({"loss": "poisson"}, metrics.mean_poisson_deviance),
        ({"loss": "quantile", "quantile": 0.9}, lambda *pair: metrics.mean_pinball_loss(*pair, alpha=0.9)),
        ({"loss": "quantile", "quantile": 0.05}, lambda *pair: metrics.mean_pinball_loss(*pair, alpha=0.05)),
    ],
)
def test_each_loss_does_as_well_as_scikit_learns(settings, loss):
    X, y = numeric(12_000)
    y = np.random.default_rng(0).poisson(np.exp(y / 3 + 2)) * 1000.0
    ours = hb.GradientBoostingRegressor(150, max_depth=5, **settings).fit(X[:6000], y[:6000])
    theirs = ensemble.HistGradientBoostingRegressor(max_iter=150, max_depth=5, **settings).fit(
        X[:6000], y[:6000]
    )
    assert loss(y[6000:], ours.predict(X[6000:])) < 1.05 * loss(y[6000:], theirs.predict(X[6000:]))


def test_huber_shrugs_off_outliers():
    X, y = numeric(4000)
    spoilt = y + 500 * (np.arange(4000) % 40 == 0)
    assert (
        hb.GradientBoostingRegressor(loss="huber", random_state=0)
        .fit(X[:3000], spoilt[:3000])
        .score(X[3000:], y[3000:])
        > 0.75
    )


def test_quantiles_never_cross_and_cover():
    X, y = numeric(8000)
    levels = [0.1, 0.5, 0.52, 0.9]
    predicted = (
        hb.GradientBoostingRegressor(loss="quantile", quantile=levels, random_state=0)
        .fit(X[:4000], y[:4000])
        .predict(X[4000:])
    )
    assert (np.diff(predicted) >= 0).all()
    np.testing.assert_allclose((y[4000:, None] <= predicted).mean(axis=0), levels, atol=0.06)


@pytest.mark.parametrize("l2", [0, 1])
def test_fifty_small_classes_do_not_diverge(l2):
    X, y = numeric(600, 10)[0], np.arange(600) % 50
    model = hb.GradientBoostingClassifier(
        60, learning_rate=0.3, min_samples_leaf=1, l2_regularization=l2
    ).fit(X, y)
    assert model.score(X, y) > 0.99


def test_early_stopping_in_its_three_forms():
    X, y = numeric(3000)
    settings = {"n_estimators": 400, "learning_rate": 0.3, "max_depth": 6, "random_state": 0}
    assert hb.GradientBoostingRegressor(**settings, early_stopping=False).fit(X, y).n_estimators_ == 400
    for validation in ("random", "latest"):
        model = hb.GradientBoostingRegressor(**settings, early_stopping=True, validation=validation).fit(X, y)
        assert model.n_estimators_ == pytest.approx(1.1 * (model.validation_loss_.argmin() + 1), abs=1)
        assert model.n_estimators_ < 200
    given = hb.GradientBoostingRegressor(**settings).fit(X[:2000], y[:2000], X_val=X[2000:], y_val=y[2000:])
    assert given.validation_loss_.min() == pytest.approx(
        metrics.mean_squared_error(y[2000:], given.predict(X[2000:]))
    )


def test_a_negative_count_is_refused():
    assert "never negative" in error_of(lambda: hb.GradientBoostingRegressor(loss="poisson").fit(*numeric()))


def test_with_plenty_of_rows_the_best_pilot_is_the_model(monkeypatch):
    monkeypatch.setattr("hornbeam.train.boosting.booster.PLENTY_OF_ROWS", 1000)
    X = np.random.default_rng(0).normal(size=(40_000, 3))
    model = hb.GradientBoostingRegressor(subsample=0.8, random_state=0).fit(
        X[:30_000, :2], X[:30_000].sum(axis=1)
    )
    assert (
        model.n_estimators_ == model.validation_loss_.argmin() + 1 and model.tuned_["learning_rate"] == 0.15
    )
    assert model.score(X[30_000:, :2], X[30_000:].sum(axis=1)) > 0.65
