"""The standard errors that a fit gives its main measures."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

from hornbeam.metrics.spread import spreads_of
from hornbeam.model.schema import Target

ROWS = 300


def amounts(random):
    predicted, noise = random.normal(size=(2, ROWS))
    actual, weights = predicted + noise, random.uniform(0.1, 3, ROWS)
    oracles = {"mae": metrics.mean_absolute_error, "r2": metrics.r2_score}
    return Target("y"), actual, predicted, weights, oracles


def classes(random, count):
    shares = random.dirichlet(np.arange(1, count + 1), ROWS)
    actual = (shares.cumsum(axis=1) < random.random((ROWS, 1))).sum(axis=1)
    return Target("y", tuple(range(count))), actual, shares


def jackknife(measure):
    without_one = [measure(np.arange(ROWS) != row) for row in range(ROWS)]
    return np.std(without_one) * np.sqrt(ROWS - 1)


def test_those_of_weighted_amounts_are_the_jackknifes():
    target, actual, predicted, weights, oracles = amounts(np.random.default_rng(0))
    spread = spreads_of(target, actual, predicted, weights, None)
    for name, oracle in oracles.items():
        expected = jackknife(
            lambda rows, of=oracle: of(actual[rows], predicted[rows], sample_weight=weights[rows])
        )
        assert spread[name] == pytest.approx(expected, rel=0.03)


def test_that_of_an_auc_with_ties_is_the_jackknifes():
    target, actual, shares = classes(np.random.default_rng(0), 2)
    shares = shares.round(1)
    expected = jackknife(lambda rows: metrics.roc_auc_score(actual[rows], shares[rows, 1]))
    assert spreads_of(target, actual, shares, None, None) == {"auc": pytest.approx(expected, rel=0.02)}


def test_that_of_a_log_loss_is_the_jackknifes():
    target, actual, shares = classes(np.random.default_rng(0), 3)
    expected = jackknife(lambda rows: metrics.log_loss(actual[rows], shares[rows]))
    assert spreads_of(target, actual, shares, None, None) == {"log_loss": pytest.approx(expected, rel=0.01)}


def test_copies_within_a_group_add_no_certainty():
    target, actual, predicted, *_ = amounts(np.random.default_rng(0))
    rows = np.repeat(np.arange(ROWS), 4)
    copied = spreads_of(target, actual[rows], predicted[rows], None, rows)
    assert copied == pytest.approx(spreads_of(target, actual, predicted, None, None))


def test_fit_prints_them_beside_the_measures(cli, tmp_path):
    x, noise = np.random.default_rng(0).normal(size=(2, 5000))
    pl.DataFrame({"x": x, "y": x + noise}).write_parquet(table := tmp_path / "t.parquet")
    words = "fit", table, "--target", "y", "--model", "tree", "-o", tmp_path / "m"
    mae = cli(*words, "--json").json["spread"]["mae"]
    assert mae == pytest.approx(np.sqrt((1 - 2 / np.pi) / 1000), rel=0.15)  # of 1,000 half-normal misses
    assert f"\u00b1{mae:.3f} (standard error); always the median" in cli(*words).out
