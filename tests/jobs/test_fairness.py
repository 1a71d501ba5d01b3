import fairlearn.metrics as fair
import numpy as np
import polars as pl
import pytest
from samples import error_of
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

import hornbeam as hb


@pytest.mark.parametrize("seed", range(10))
def test_rates_agree_with_fairlearn(seed):
    random = np.random.default_rng(seed)
    y, scores, groups = (
        random.integers(2, size=400),
        random.random(400).round(1),
        random.choice(list("abcd"), 400),
    )
    oracles = {
        "fpr": fair.false_positive_rate,
        "fnr": fair.false_negative_rate,
        "selection_rate": fair.selection_rate,
        "ppv": metrics.precision_score,
    }
    frame = fair.MetricFrame(metrics=oracles, y_true=y, y_pred=(scores >= 0.5) * 1, sensitive_features=groups)
    found = hb.audit(y, scores, sensitive_features=groups, threshold=0.5).to_dict()
    for name, expected in frame.by_group.iterrows():
        assert [found["groups"][name][key] for key in oracles] == pytest.approx(list(expected))
        assert found["groups"][name]["auc"] == pytest.approx(
            metrics.roc_auc_score(y[groups == name], scores[groups == name])
        )
    assert [found["gaps"][key]["widest"] for key in oracles] == pytest.approx(list(frame.difference()))


def test_undefined_rates_missing_groups_and_no_errors():
    found = hb.audit(
        [0, 0, 1, 0, 1, 0], [0, 0, 1, 0, 1, 0], sensitive_features=["a", "a", "b", "b", None, None]
    ).to_dict()
    assert (
        found["groups"]["a"]["fnr"] is None
        and found["gaps"]["fnr"]["widest"] == 0
        and found["overall"]["fpr"] == 0
    )
    assert {name: group["rows"] for name, group in found["groups"].items()} == {
        "a": 2,
        "b": 2,
        "(missing)": 2,
    }


def test_crossed_groups_several_classes_and_amounts():
    random = np.random.default_rng(0)
    groups, y = (
        pl.DataFrame({"sex": random.choice(["F", "M"], 900), "band": random.integers(2, size=900)}),
        random.integers(3, size=900),
    )
    crossed = hb.audit(y, np.roll(y, 1), sensitive_features=groups)
    own = ((groups["sex"] == "F") & (groups["band"] == 1)).to_numpy()
    assert crossed.by_class["2"].groups["F / 1"].tp == (own & (y == 2) & (np.roll(y, 1) == 2)).sum() and set(
        crossed.by_column["sex"].groups
    ) == {"F", "M"}
    amounts = hb.audit(price := random.normal(size=900), price + 2.0 * own, sensitive_features=own)
    assert amounts.groups["True"].bias == pytest.approx(2) and "bias" in str(amounts)


def people(rows, seed):
    random = np.random.default_rng(seed)
    group = random.choice(["a", "b", "c"], rows)
    x = random.normal(size=rows) + (group == "a") - 0.5 * (group == "c")
    return x[:, None], (random.random(rows) < 1 / (1 + np.exp(-2 * x))) * 1, group


@pytest.mark.parametrize("estimator", [LogisticRegression(), hb.RandomForestClassifier(30, random_state=0)])
@pytest.mark.parametrize(
    ("constraint", "rate"),
    [
        ("equal_opportunity", "fnr"),
        ("equal_fpr", "fpr"),
        ("demographic_parity", "selection_rate"),
        ("equalized_odds", "fpr"),
    ],
)
def test_thresholds_close_the_gap_on_new_rows(estimator, constraint, rate):
    (X, y, group), (new_X, new_y, new_group) = people(15_000, 0), people(30_000, 1)
    model = hb.GroupThresholdClassifier(estimator, constraint).fit(X, y, sensitive_features=group)
    result = model.trade_off(new_X, new_y, sensitive_features=new_group)
    assert result.after.gaps[rate] < 0.05 and result.before.gaps[rate] > 0.15
    assert (
        result.after.accuracy == pytest.approx(model.score(new_X, new_y, sensitive_features=new_group))
        and result.after.accuracy > 0.62
    )


def test_decisions_are_deterministic_saved_and_refuse_strangers(tmp_path):
    X, y, group = people(3000, 0)
    model = hb.GroupThresholdClassifier(hb.DecisionTreeClassifier(), "equal_fpr").fit(
        X, y, sensitive_features=group
    )
    model.save(tmp_path / "model")
    order, decided = np.random.default_rng(0).permutation(3000), model.predict(X, sensitive_features=group)
    assert (
        hb.load(tmp_path / "model").predict(X[order], sensitive_features=group[order]) == decided[order]
    ).all()
    assert '"z"' in error_of(lambda: model.predict(X[:1], sensitive_features=["z"]))


def test_costs_move_the_thresholds():
    X, y, group = people(8000, 0)
    model = hb.GroupThresholdClassifier(LogisticRegression(), tolerance=1, false_negative_cost=4).fit(
        X, y, sensitive_features=group
    )
    assert list(model.thresholds_.values()) == pytest.approx([0.2] * 3, abs=0.06)


def test_the_command_line_keeps_the_group_out_and_saves_the_thresholds(cli, tmp_path):
    X, y, group = people(6000, 0)
    pl.DataFrame({"x": X[:, 0], "team": group, "y": y}).write_csv(data := tmp_path / "data.csv")
    fitted = cli(
        "fit",
        data,
        "--target",
        "y",
        "--group",
        "team",
        "--constraint",
        "demographic_parity",
        "-o",
        tmp_path / "m",
        "--json",
    ).json
    assert fitted["columns"] == ["x"] and fitted["audit"]["proxies"][0]["column"] == "x"
    audited = cli("audit", data, "--target", "y", "--group", "Team", "--model", tmp_path / "m", "--json").json
    decided = pl.read_csv(cli("predict", tmp_path / "m", data).out.encode())["prediction"]
    assert (
        audited["gaps"]["selection_rate"]["widest"] < 0.05
        and audited["overall"]["tp"] == (decided.to_numpy() & y).sum()
    )
    assert cli("explain", tmp_path / "m", data, "--row", 3, "--json").json["prediction"] == decided[2]


def test_propublicas_published_counts(cli, public):
    found = cli(
        "audit",
        public / "raw" / "compas-scores-two-years.csv",
        "--target",
        "two_year_recid",
        "--group",
        "race",
        "--score",
        "decile_score",
        "--threshold",
        5,
        "--json",
    ).json
    counts = [
        [each[cell] for cell in ("tn", "fp", "fn", "tp")]
        for each in (found["overall"], found["groups"]["African-American"], found["groups"]["Caucasian"])
    ]
    assert counts == [[2681, 1282, 1216, 2035], [990, 805, 532, 1369], [1139, 349, 461, 505]]


@pytest.mark.parametrize("seed", range(3))
def test_tiny_groups_do_not_force_one_decision_on_everyone(seed):
    (X, y, group), (new_X, new_y, new_group) = people(6000, seed), people(20_000, 9)
    alone = hb.GroupThresholdClassifier(LogisticRegression()).fit(X, y, sensitive_features=group)
    group[:12], group[12:30], group[30:60] = "d", "e", "f"
    beside = hb.GroupThresholdClassifier(LogisticRegression()).fit(X, y, sensitive_features=group)
    expected, found = (
        each.trade_off(new_X, new_y, sensitive_features=new_group).after for each in (alone, beside)
    )
    assert found.accuracy > expected.accuracy - 0.02 and found.gap < 0.06
