"""Measures by weight and by cost, against scikit-learn and plain counts."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import hornbeam as hb
from hornbeam.metrics.weighted import measure_weighted
from hornbeam.model.schema import Target


def test_a_whole_weight_counts_as_that_many_rows():
    random = np.random.default_rng(0)
    scores, weights = random.random(500).round(2).clip(0.01, 0.99), random.integers(1, 5, 500)
    weights[0] += -weights.sum() % 100  # so that each top share is a whole number of rows
    y, shares, decided = random.random(500) < scores, np.c_[1 - scores, scores], scores > 0.5
    found = measure_weighted(Target("y", (False, True)), y, shares, decided, weights, "w")
    assert [found.auc, found.log_loss, found.brier, found.precision, found.recall] == pytest.approx(
        [
            *(
                each(y, scores, sample_weight=weights)
                for each in (metrics.roc_auc_score, metrics.log_loss, metrics.brier_score_loss)
            ),
            *(
                each(y, decided, sample_weight=weights)
                for each in (metrics.precision_score, metrics.recall_score)
            ),
        ]
    )
    repeated = hb.evaluate(*(np.repeat(each, weights) for each in (y, decided, scores)))
    assert [each["recall"] for each in found.gains] == pytest.approx([each.recall for each in repeated.gains])


def test_a_model_with_costs_is_measured_by_them(cli, tmp_path):
    random = np.random.default_rng(0)
    x = random.normal(size=1000)
    table = pl.DataFrame({"x": x, "y": x + random.normal(size=1000) > 1})
    table.write_parquet(data := tmp_path / "t.parquet")
    costs = "--false-negative-cost", 7, "--false-positive-cost", 2
    cli("fit", data, "--target", "y", "--trees", 5, *costs, "-o", model := tmp_path / "m")
    decided, y = hb.load(model).predict(table.select("x")), table["y"].to_numpy()
    (line,) = [line for line in cli("evaluate", model, data).out.splitlines() if "cost per row" in line]
    assert float(line.split()[3]) == pytest.approx(
        np.mean(7 * (y & ~decided) + 2 * (~y & decided)), abs=0.005
    )
    assert "a false negative costs 7, a false positive 2" in line
