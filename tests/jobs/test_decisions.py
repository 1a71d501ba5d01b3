"""From a probability to a decision: gains, thresholds, budgets and reasons."""

import io
import json
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from samples import error_of, into_sqlite, mixed
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import hornbeam as hb

REASON = re.compile(
    r"(.*?)(?: = (.*)| is missing) \((?:but )?(raises|lowers) (?:the odds of )?(.*) by ([-+.e\d]+)( points|%)?\)"
)


def loans(rows, seed=0):
    """About 6% are "bad", which is the first class."""
    random = np.random.default_rng(seed)
    x, team = random.normal(size=(2, rows)).round(2), random.choice(["a", "b"], rows)
    is_bad = random.random(rows) < 1 / (1 + np.exp(3.4 - 1.2 * x[0] - 0.4 * x[1]))
    return pl.DataFrame({"rate": x[0], "debt": x[1], "team": team, "y": np.where(is_bad, "bad", "good")})


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    loans(4000).write_csv(path := tmp_path_factory.mktemp("loans") / "loans.csv")
    return path


@pytest.fixture
def fit(cli, data, tmp_path):
    return lambda *words: cli("fit", data, "--target", "y", "-o", tmp_path / "m", *words)


@pytest.fixture
def predict(cli, data, tmp_path):
    return lambda *words: pl.read_csv(io.StringIO(cli("predict", tmp_path / "m", data, *words).out))


@pytest.mark.parametrize("seed", range(20))
def test_gains_and_average_precision_equal_scikit_learns(seed):
    random = np.random.default_rng(seed)
    rows = int(random.integers(20, 3000))
    scores = random.random(rows).round(random.choice([1, 2, 12]))
    y = (random.random(rows) < scores * random.random()) | (np.arange(rows) == 0)
    found = hb.evaluate(y, scores > 0.5, scores)
    assert found.average_precision == pytest.approx(metrics.average_precision_score(y, scores))
    _, fp, _, tp, _ = metrics.confusion_matrix_at_thresholds(y, scores)
    assert [gain.top for gain in found.gains] == [0.01, 0.05, 0.1, 0.2, 0.5]
    for gain in found.gains:
        caught = np.interp(gain.rows, np.append(0, fp + tp), np.append(0, tp))
        assert gain.rows == max(round(gain.top * rows), 1) and gain.threshold == np.sort(scores)[-gain.rows]
        assert (gain.caught, gain.recall, gain.precision, gain.lift) == pytest.approx(
            (caught, caught / y.sum(), caught / gain.rows, caught / gain.rows / y.mean())
        )


def test_honest_probabilities_are_called_calibrated_and_inflated_ones_are_not():
    random, verdicts = np.random.default_rng(0), []
    for rows in [1000, 20_000] * 30:
        scores = random.beta(1, 12, rows)
        y = random.random(rows) < scores
        verdicts.append([hb.evaluate(y, y, each).calibration.calibrated for each in (scores, scores**0.6)])
    assert np.mean(verdicts, axis=0) == pytest.approx([1, 0], abs=0.05)
    assert hb.evaluate([0, 1, 0], [0, 1, 0], [0.2, 0.6, 0.4]).calibration.calibrated is None


def test_for_a_rare_outcome_the_ranking_leads_and_an_empty_selection_is_said(fit, predict):
    printed = fit().out
    assert printed.startswith("The top 10% of rows") and "selects almost nobody" in printed
    assert printed.index("lift") < printed.index("accuracy")
    scored = predict()
    assert (scored["prediction"] == "bad").equals(scored["probability_bad"] >= 0.5)
    assert "almost nobody" not in fit("--false-negative-cost", 10).out


def test_lending_club_gets_a_usable_threshold(cli, public, tmp_path):
    words = "--target", "Class", "--false-negative-cost", 10, "-o", tmp_path / "m", "--json"
    found = cli("fit", public / "lending_club.parquet", *words).json
    assert 0.06 < found["thresholds"]["all"] < 0.14 and found["metrics"]["recall"] > 0.25


@pytest.mark.parametrize("kind", ["tree", "forest", "boosting"])
def test_a_threshold_from_costs_is_saved_and_used_everywhere(kind, cli, data, fit, predict, tmp_path):
    fitted = fit("--model", kind, "--false-negative-cost", 10, "--json").json
    threshold, model, table = fitted["thresholds"]["all"], tmp_path / "m", hb.read_table(data)
    assert threshold == pytest.approx(1 / 11, abs=0.04) and fitted["metrics"]["threshold"] == threshold
    costs = {each["threshold"]: each["cost"] for each in fitted["threshold_choice"]["neighbours"]}
    assert len(costs) == 8 and costs[threshold] < 0.95 * costs[0.5]
    scored = predict()
    selected = (scored["probability_bad"] >= threshold).to_numpy()
    expected = np.where(selected, "bad", "good").tolist()
    assert scored["prediction"].to_list() == hb.load(model).predict(table).tolist() == expected
    confusion = metrics.confusion_matrix(table["y"], expected).tolist()
    for words in ([], ["--positive", "good"]):
        assert cli("evaluate", model, data, "--json", *words).json["confusion"] == confusion
    audited = cli("audit", data, "--target", "y", "--group", "team", "--model", model, "--json").json
    assert (audited["threshold"], audited["overall"]["tp"]) == (threshold, confusion[0][0])
    row = int(selected.argmax())
    assert f'row {row + 1}: "bad"' in cli("explain", model, data, "--row", row + 1).out
    assert hb.load(model).explain(table, row).prediction == "bad"
    assert f'decide "bad" from a probability of {threshold}' in hb.load(model).to_text()
    assert json.loads(hb.load(model).to_json())["thresholds"]["groups"] == {"all": threshold}
    query = f"SELECT prediction FROM ({hb.load(model).to_sql('data', 'sqlite').rstrip().rstrip(';')})"
    assert [cell for (cell,) in into_sqlite(table).execute(query)] == expected


@pytest.mark.parametrize("terms", [{"constraint": None}, {"constraint": "equal_fpr"}])
@pytest.mark.parametrize(
    ("kind", "estimator"),
    [("forest", hb.RandomForestClassifier), ("boosting", hb.GradientBoostingClassifier)],
)
def test_the_command_and_the_classifier_choose_the_same_thresholds(kind, estimator, terms, data, fit):
    words = ["--constraint", terms["constraint"]] if terms["constraint"] else []
    fitted = fit(
        "--model", kind, "--trees", 30, "--group", "team", "--false-negative-cost", 8, "--json", *words
    )
    table = hb.read_table(data)
    model = hb.GroupThresholdClassifier(
        estimator(30, random_state=0), **terms, false_negative_cost=8, positive="bad"
    )
    model.fit(table["rate", "debt"], table["y"], sensitive_features=table["team"])
    assert model.thresholds_ == fitted.json["thresholds"]


def test_a_threshold_is_chosen_on_folds_that_keep_groups_whole():
    random = np.random.default_rng(0)
    person = np.repeat(np.arange(400), 10)
    X, y = random.normal(size=(400, 3))[person], (random.random(400) < 0.3)[person]
    for estimator in (
        hb.RandomForestClassifier(20, min_samples_leaf=1),
        hb.DecisionTreeClassifier(min_samples_leaf=1),
    ):
        model = hb.GroupThresholdClassifier(estimator.set_params(random_state=0), None, false_negative_cost=5)
        # The outcome is a coin flip, so at these costs it is cheapest to select everyone.
        assert model.fit(X, y, groups=person).predict(random.normal(size=(500, 3))).mean() > 0.9


def test_weights_count_in_the_choice_as_repeated_rows_do():
    table = loans(20_000)
    X, y = table["rate", "debt"].to_numpy(), table["y"].to_numpy() == "bad"
    model = hb.GroupThresholdClassifier(LogisticRegression(), None, false_negative_cost=2)
    weighted = model.fit(X, y, sample_weight=np.where(y, 4, np.arange(len(y)) % 3))
    assert weighted.thresholds_["all"] == pytest.approx(1 / 3, abs=0.03)


def test_a_very_rare_outcome_still_gets_the_threshold_that_breaks_even():
    random = np.random.default_rng(0)
    X = random.normal(size=(150_000, 1))
    y = random.random(len(X)) < 1 / (1 + np.exp(11 - 3 * X[:, 0]))
    model = hb.GroupThresholdClassifier(LogisticRegression(C=100), None, false_negative_cost=2).fit(X, y)
    assert model.thresholds_["all"] == pytest.approx(1 / 3, abs=0.08)


def test_a_table_in_parts_gets_a_threshold_too(fit, monkeypatch):
    monkeypatch.setattr("hornbeam.jobs.fit.LARGE_CELLS", 0)
    assert 0.04 < fit("--false-negative-cost", 10, "--json").json["thresholds"]["all"] < 0.2


def test_thresholds_and_budgets_that_the_user_gives(cli, data, fit, predict, tmp_path):
    assert fit("--top", "10%", "--json").json["metrics"]["predicted_positive"] == pytest.approx(0.1, abs=0.02)
    assert fit("--threshold", 0.2, "--json").json["thresholds"] == {"all": 0.2}
    scored = predict("--threshold", 0.07)
    assert (scored["prediction"] == "bad").equals(scored["probability_bad"] >= 0.07)
    measured = cli("evaluate", tmp_path / "m", data, "--threshold", 0.07, "--json").json
    assert measured["predicted_positive"] == (scored["prediction"] == "bad").mean()


@pytest.mark.parametrize(("top", "count"), [(1, 1), (137, 137), ("10%", 400), (9999, 4000)])
def test_top_selects_exactly_the_likeliest_rows_even_among_ties(top, count, fit, predict):
    fit("--model", "tree")
    scored = predict("--top", top)
    likeliest = scored.with_row_index().sort("probability_bad", descending=True, maintain_order=True)[:count]
    assert np.flatnonzero(scored["prediction"] == "bad").tolist() == sorted(likeliest["index"])
    ranked = predict("--top", top, "--ranked")
    assert ranked.drop("rank").equals(likeliest.drop("index")) and ranked["rank"][-1] == count


def test_top_and_reasons_work_across_batches_and_from_a_pipe(cli, data, fit, predict, tmp_path):
    fit("--trees", 10)
    whole, words = predict("--top", 50, "--reasons", 2), ["--top", "50", "--reasons", "2"]
    (folder := tmp_path / "parts").mkdir()
    for number, part in enumerate(hb.read_table(data).iter_slices(900)):
        part.write_parquet(folder / f"{number}.parquet")
    command = [sys.executable, "-m", "hornbeam", "predict", tmp_path / "m", "-", *words]
    piped = subprocess.run(command, input=data.read_text(), capture_output=True, text=True, check=True).stdout
    for printed in (cli("predict", tmp_path / "m", folder, *words).out, piped):
        assert pl.read_csv(io.StringIO(printed)).equals(whole)
    own = predict("--reasons", 2)  # without --top, whose decisions the reasons follow
    assert own["reason_1", "reason_2"].equals(hb.load(tmp_path / "m").reasons(hb.read_table(data), 2))


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("family", ["DecisionTree", "RandomForest", "GradientBoosting"])
def test_reasons_agree_with_shap_values(family, classes, monkeypatch):
    monkeypatch.setattr("hornbeam.explain.reasons.VALUES_AT_ONCE", 500)
    (X, y), new = mixed(600, classes), mixed(80, seed=1)[0]
    model = getattr(hb, family + ("Classifier" if classes else "Regressor"))(random_state=0).fit(X, y)
    values, predicted = model.shap_values(new), model.predict(new)
    spoken = model.predict_proba(new).argmax(axis=1) if classes > 2 else np.ones(80, int)
    values = values[np.arange(80), :, spoken] if values.ndim == 3 else values
    for row, reasons in enumerate(model.reasons(new, 3).rows()):
        way_of_decision = -1 if classes == 2 and predicted[row] != model.classes_[1] else 1
        support = values[row] * way_of_decision if classes else np.abs(values[row])
        order = sorted(range(X.width), key=lambda place: (support[place] < 1e-12, -abs(support[place])))
        for reason, place in zip(reasons, order, strict=False):
            if reason is None:
                assert values[row, place] == pytest.approx(0)
                continue
            column, cell, way, subject, size, unit = REASON.fullmatch(reason).groups()
            amount = float(size) * (1 if way == "raises" else -1) / (100 if unit else 1)
            change = np.expm1(values[row, place]) if unit == "%" else values[row, place]
            assert column == X.columns[place] and amount == pytest.approx(change, rel=0.006)
            assert subject == (model.classes_[spoken[row]] if classes else "y")
            assert ("(but " in reason) == (support[place] < 0)
            own = new[row, column]
            assert cell == (None if own is None else f"{own + 0:g}" if isinstance(own, float) else str(own))


def test_reasons_of_linear_leaves_are_those_that_explain_gives():
    X = np.random.default_rng(0).normal(size=(500, 2))
    model = hb.DecisionTreeRegressor(leaves="linear").fit(X, 3 * X[:, 0] - np.abs(X[:, 1]))
    for row, reason in enumerate(model.reasons(X[:20], 1)["reason_1"]):
        column, _, _, _, size, _ = REASON.fullmatch(reason).groups()
        largest = model.explain(X, row).contributions[0]
        assert (column, float(size)) == (largest.column, pytest.approx(abs(largest.contribution), rel=0.006))


@pytest.mark.parametrize("kind", ["forest", "boosting"])
def test_reasons_speak_of_the_positive_class_and_stop_when_the_columns_do(kind, fit, predict):
    fit("--model", kind, "--trees", 20, "--drop", "team")
    first = predict("--top", 1, "--ranked", "--reasons", 3).row(0, named=True)
    assert re.search(r"\(raises (the odds of )?bad by", first["reason_1"]) and first["reason_3"] is None


@pytest.mark.parametrize("words", [(), ("--threshold", 0.05), ("--top", "80%")])
def test_reasons_lead_with_those_for_the_decision_however_it_is_made(words, fit, predict):
    fit("--model", "boosting", "--trees", 20, "--false-negative-cost", 5)
    for row in predict("--reasons", 3, *words).iter_rows(named=True):
        told = [row[f"reason_{rank}"] for rank in (1, 2, 3) if row[f"reason_{rank}"]]
        opposes = [("raises" in reason) != (row["prediction"] == "bad") for reason in told]
        assert opposes == sorted(opposes) == ["(but " in reason for reason in told]


def test_reasons_follow_thresholds_by_group(data, fit, predict, tmp_path):
    fit("--model", "boosting", "--trees", 20, "--group", "team", "--constraint", "demographic_parity")
    reasons = hb.load(tmp_path / "m").reasons(hb.read_table(data), 2)
    assert predict("--reasons", 2)["reason_1", "reason_2"].equals(reasons)


def test_mistakes_about_thresholds_name_the_cause(cli, data, fit, tmp_path):
    fit("--model", "tree")
    cli("fit", data, "--target", "rate", "--model", "tree", "-o", amounts := tmp_path / "amounts")
    fitting, predicting = ["fit", data, "-o", tmp_path / "new", "--target"], ["predict", tmp_path / "m", data]
    for words, cause in [
        ([*fitting, "y", "--threshold", 30], "from 0 to 1"),
        ([*fitting, "y", "--threshold", 0.2, "--top", "5%"], "Pass one"),
        ([*fitting, "y", "--false-negative-cost", 0], "above 0"),
        ([*fitting, "y", "--tolerance", 0.1], "--constraint"),
        ([*fitting, "rate", "--threshold", 0.2], "two classes"),
        ([*predicting, "--threshold", "nan"], "from 0 to 1"),
        ([*predicting, "--top", 0.1], "such as 10%"),
        ([*predicting, "--top", "120%"], "such as 10%"),
        ([*predicting, "--top", 5, "--threshold", 0.2], "Pass one"),
        (["predict", amounts, data, "--top", 5], "predicts numbers"),
        (["evaluate", tmp_path / "m", data, "--by", "taem"], 'Did you mean "team"'),
    ]:
        assert cause in cli(*words, status=2).err
    assert "probabilities" in error_of(lambda: hb.evaluate([0, 1], [0, 1], threshold=0.3))


@pytest.mark.parametrize(("cases", "tested"), [(50, 5000), (300, 2000), (1000, 1000)])
def test_a_fit_is_measured_on_more_rows_where_cases_are_few(cases, tested, cli, tmp_path):
    x = np.random.default_rng(0).normal(size=(2, 5000))
    pl.DataFrame({"x": x[0], "y": x.sum(axis=0).argsort().argsort() < cases}).write_csv(tmp_path / "t.csv")
    words = "fit", tmp_path / "t.csv", "--target", "y", "--trees", 5, "-o", tmp_path / "m", "--json"
    fit = json.loads(cli(*words).out)
    assert fit["metrics"]["rows"] == pytest.approx(tested, abs=2) and fit["metrics"]["auc"] > 0.7
