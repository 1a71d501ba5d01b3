"""Log-link losses, exposure, custom losses and chosen metrics."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, softmax
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingRegressor

import hornbeam as hb
from tests.samples import error_of, numeric

pytestmark = pytest.mark.filterwarnings("ignore::hornbeam.ExtrapolationWarning")
FIXED = {"n_estimators": 30, "learning_rate": 0.2, "max_depth": 3, "random_state": 0}
POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}


def policies(loss, rows=3000, seed=0):
    random = np.random.default_rng(seed)
    X, exposure = random.normal(size=(rows, 3)), np.exp(random.normal(size=rows) * 1.5)
    mean = exposure * np.exp(0.7 * X[:, 0] + 0.5 * (X[:, 1] > 0))
    if loss == "gamma":
        return X, random.gamma(2, mean / 2), exposure, mean
    counts = random.poisson(mean)
    return X, counts if loss == "poisson" else random.gamma(2 * counts, 0.5), exposure, mean


@pytest.mark.parametrize("loss", POWERS)
def test_a_step_is_newtons_with_the_exposure_as_an_offset(loss):
    X, y, exposure, _ = policies(loss)
    side, power, weights = X[:, 0] > 0, POWERS[loss], 1 + np.arange(len(y)) % 3
    model = hb.GradientBoostingRegressor(1, loss=loss, learning_rate=1, max_depth=1, l2_regularization=0)
    model.fit(side[:, None], y, weights, exposure=exposure)
    start = np.sum(weights * y * exposure ** (1 - power)) / np.sum(weights * exposure ** (2 - power))
    mean = start * exposure
    seen, expected = weights * y * mean ** (1 - power), weights * mean ** (2 - power)
    steps = np.bincount(side, seen - expected) / np.bincount(
        side, (power - 1) * seen + (2 - power) * expected
    )
    assert model.predict(side[:, None], exposure) == pytest.approx(mean * np.exp(steps[side * 1]), rel=1e-3)
    assert model.predict(side[:, None]) * exposure == pytest.approx(model.predict(side[:, None], exposure))


@pytest.mark.parametrize("loss", POWERS)
def test_a_default_fit_nears_the_true_means_and_adds_up(loss):
    X, y, exposure, _ = policies(loss)
    model = hb.GradientBoostingRegressor(loss=loss, random_state=0).fit(X, y, exposure=exposure)
    assert model.predict(X, exposure).sum() == pytest.approx(y.sum(), rel=0.005)
    X, y, exposure, truth = policies(loss, seed=1)
    measured = hb.evaluate(model, X, y, exposure=exposure)
    ours, best = (
        metrics.mean_tweedie_deviance(y, each, power=POWERS[loss])
        for each in (model.predict(X, exposure), truth)
    )
    assert measured.deviance == pytest.approx(ours) and ours < 1.06 * best
    assert measured.actual_total == pytest.approx(y.sum())


def test_gamma_is_as_good_as_scikit_learns():
    X, y, exposure, _ = policies("gamma")
    ours = hb.GradientBoostingRegressor(loss="gamma", **FIXED)
    peer = HistGradientBoostingRegressor(loss="gamma", max_iter=30, learning_rate=0.2, max_depth=3)
    losses = [
        metrics.mean_gamma_deviance(y / exposure, m.fit(X, y / exposure).predict(X)) for m in (ours, peer)
    ]
    assert losses[0] == pytest.approx(losses[1], rel=0.02)


def test_the_unit_of_exposure_and_rows_without_any_change_nothing():
    X, y, exposure, _ = policies("tweedie", rows=600)
    model = hb.GradientBoostingRegressor(loss="tweedie", **FIXED)
    in_years = model.fit(X, y, exposure=exposure).predict(X, exposure)
    model.fit(
        np.vstack([X, X[:9]]), np.append(y, np.zeros(9)), exposure=np.append(exposure * 512, np.zeros(9))
    )
    assert model.predict(X, exposure * 512) == pytest.approx(in_years)


def test_a_named_exposure_is_no_input_and_is_saved(tmp_path):
    X, y, exposure, _ = policies("poisson", rows=600)
    table = pl.DataFrame(X, schema=["a", "b", "c"]).with_columns(years=exposure)
    model = hb.GradientBoostingRegressor(loss="poisson", **FIXED)
    expected = model.fit(X, y, exposure=exposure).predict(X, exposure)
    model.fit(table, y, exposure="years").save(tmp_path / "m")
    loaded = hb.load(tmp_path / "m")
    assert loaded.n_features_in_ == 3 and np.array_equal(loaded.predict(table), expected)
    assert np.allclose(list(loaded.staged_predict(table))[-1], expected)
    assert '"years"' in error_of(lambda: loaded.predict(table.drop("years")))


@pytest.mark.parametrize(
    ("settings", "y", "exposure", "words"),
    [
        ({"loss": "gamma"}, [0, 1, 2], None, "tweedie"),
        ({"loss": "tweedie"}, [-1, 1, 2], None, "never negative"),
        ({"loss": "tweedie", "tweedie_power": 3}, [0, 1, 2], None, "from 1 to 2"),
        ({"loss": "tweedie", "leaves": "linear"}, [0, 1, 2], None, "Linear leaves"),
        ({}, [0, 1, 2], [1, 1, 2], "log link"),
        ({"loss": "poisson"}, [0, 1, 2], [1, 0, 2], "zero in 1 row"),
        ({"loss": "poisson"}, [0, 1, 2], [1, -1, 2], "negative"),
        ({"loss": "poisson"}, [0, 1, 2], [1, np.nan, 2], "missing in 1 row"),
        ({"loss": "poisson"}, [0, 1, 2], [1, 2], "must match"),
        ({"loss": lambda y, score: score - y}, [0, 1, 2], None, "(gradients, hessians)"),
        ({"loss": lambda y, score: (score * np.nan, 1)}, [0, 1, 2], None, "NaN"),
        ({"loss": lambda y, score: (score - y, 0)}, [0, 1, 2], None, "return ones"),
        ({"scoring": "mean_absolute_error"}, [0, 1, 2], None, "neg_mean_absolute_error"),
        ({"scoring": metrics.mean_absolute_error}, [0, 1, 2], None, "make_scorer"),
    ],
)
def test_bad_input_is_named(settings, y, exposure, words):
    model = hb.GradientBoostingRegressor(**settings)
    assert words in error_of(lambda: model.fit([[0], [1], [2]], y, exposure=exposure))


def log_loss(y, scores):
    shares = expit(scores) if scores.ndim == 1 else softmax(scores, axis=1)
    truth = y if scores.ndim == 1 else y[:, None] == np.arange(scores.shape[1])
    return shares - truth, shares * (1 - shares)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("settings", [FIXED, {"subsample": 0.8, "random_state": 0}])
def test_a_custom_loss_that_restates_log_loss_gives_the_built_in_model(classes, settings):
    X, y = numeric(classes=classes)
    weights = 1 + np.arange(len(y)) % 3
    own, built_in = (
        hb.GradientBoostingClassifier(loss=loss, **settings).fit(X, y, weights)
        for loss in (log_loss, "log_loss")
    )
    assert np.array_equal(own.apply(X), built_in.apply(X))
    assert own.predict_proba(X) == pytest.approx(built_in.predict_proba(X), abs=1e-5)


def test_a_custom_loss_stops_early_by_its_own_value_on_any_threads(tmp_path):
    X, y = numeric(rows=9000)

    def expectile(y, scores):
        steepness = np.where(y > scores, 9.0, 1.0)
        return 2 * steepness * (scores - y), 2 * steepness

    one, two = (
        hb.GradientBoostingRegressor(40, loss=expectile, max_depth=3, random_state=0, n_jobs=threads).fit(
            X[:8000], y[:8000] * 100, X_val=X[8000:], y_val=y[8000:] * 100
        )
        for threads in (1, 2)
    )
    one.save(tmp_path / "m")
    errors = y[8000:] * 100 - hb.load(tmp_path / "m").predict(X[8000:])
    assert np.array_equal(one.predict(X), two.predict(X)) and np.mean(errors < 0) > 0.7
    assert one.validation_loss_.min() == pytest.approx(np.mean(np.where(errors > 0, 9, 1) * errors**2))


@pytest.mark.parametrize(
    "scoring", ["roc_auc", metrics.make_scorer(metrics.f1_score, pos_label="yes"), "loss"]
)
def test_rounds_stop_where_the_weighted_metric_is_best(scoring):
    X, y = numeric(rows=900, classes=2)
    y, weights = np.array(["no", "yes"])[y], np.arange(300) % 4
    model = hb.GradientBoostingClassifier(**FIXED | {"n_estimators": 200}, scoring=scoring)
    model.fit(X[:600], y[:600], X_val=X[600:], y_val=y[600:], sample_weight_val=weights)
    scorer = metrics.get_scorer("neg_log_loss" if scoring == "loss" else scoring)
    curve = model.validation_loss_
    assert model.n_estimators_ == curve.argmin() + 1 < len(curve) < 200
    assert -curve.min() == pytest.approx(scorer(model, X[600:], y[600:], sample_weight=weights))


@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie"])
def test_a_fit_stopped_by_given_rows_adds_up_to_the_training_total(loss):
    random = np.random.default_rng(0)
    X = random.normal(size=(1500, 3))
    y = np.exp(X[:, 0] + 1.5 * random.normal(size=1500))
    model = hb.GradientBoostingRegressor(loss=loss, random_state=0)
    model.fit(X[:1000], y[:1000], X_val=X[1000:], y_val=y[1000:])
    assert model.predict(X[:1000]).sum() == pytest.approx(y[:1000].sum(), rel=0.01)
    assert np.mean(y[1000:] < model.predict_interval(X[1000:], 0.02)[:, 0]) == pytest.approx(0.49, abs=0.05)


def test_a_far_quantile_leaves_a_pile_of_zeros_where_it_is():
    random = np.random.default_rng(0)
    X = random.normal(size=(30_000, 5))
    y = (X[:, 0] > 2.3) * np.exp(3 + 0.5 * X[:, 1] + 0.3 * random.normal(size=len(X)))
    model = hb.GradientBoostingRegressor(loss="quantile", quantile=0.99, random_state=0)
    predicted = model.fit(X[:10_000], y[:10_000]).predict(X[10_000:])
    assert np.abs(predicted[X[10_000:, 0] < 2]).mean() < 0.3  # the amounts are about 20
    assert np.mean((y[10_000:] <= predicted)[X[10_000:, 0] > 2.4]) > 0.85
