import csv
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from samples import numeric
from sklearn import metrics
from sklearn.metrics import mean_pinball_loss

import hornbeam as hb


@pytest.fixture
def model(cli, churn, tmp_path):
    cli("fit", churn, "--target", "churn", "--trees", 20, "-o", tmp_path / "model.hb")
    return tmp_path / "model.hb"


@pytest.mark.parametrize("kind", ["tree", "forest", "boosting"])
def test_fit_predict_and_evaluate_agree_with_python(cli, churn, tmp_path, kind):
    fitted = cli("fit", churn, "--target", " CHURN", "--model", kind, "-o", tmp_path / "m", "--json").json
    assert [column["name"] for column in fitted["left_out"]] == [
        "customer_id",
        "exit_reason",
    ] and 0.7 < fitted["metrics"]["auc"] < 0.9
    table, loaded = hb.read_table(churn), hb.load(tmp_path / "m")
    for name, read in (("out.csv", pl.read_csv), ("out.parquet", pl.read_parquet)):
        cli("predict", tmp_path / "m", churn, "-o", tmp_path / name, "--keep", "customer_id")
        out = read(tmp_path / name)
        assert (
            out["customer_id"].equals(table["customer_id"])
            and out["prediction"].to_list() == loaded.predict(table).tolist()
        )
        assert out["probability_yes"].to_list() == loaded.predict_proba(table)[:, 1].tolist()
    measured = cli("evaluate", tmp_path / "m", churn, "--json").json
    assert measured["confusion"] == metrics.confusion_matrix(table["churn"], out["prediction"]).tolist()
    assert measured == hb.evaluate(loaded, table).to_dict()


def test_the_same_input_gives_the_same_output(cli, churn, tmp_path):
    runs = [
        (cli("fit", churn, "--target", "tenure", "-o", tmp_path / "m").out, (tmp_path / "m").read_bytes())
        for _ in range(2)
    ]
    assert runs[0] == runs[1]


def test_one_row_alone_scores_as_in_the_whole_file(cli, tmp_path):
    random = np.random.default_rng(0)
    rows = [
        f"{random.choice(['007', '12', 'A1'])};{day:02}/0{day % 3 + 1}/2024;{random.integers(3)},{day:03};{day % 2}"
        for day in random.integers(1, 28, 300)
    ]
    (tmp_path / "all.csv").write_text(
        "\n".join(["code;day;rate;y", "007;02/03/2024;1,234;0", "A1;20/01/2024;0,5;1", *rows]) + "\n"
    )
    (tmp_path / "one.csv").write_text("Rate ;code;day\n1,234;007;02/03/2024\n")
    cli("fit", tmp_path / "all.csv", "--target", "y", "--min-rows", 1, "-o", tmp_path / "m")
    whole, alone = (
        cli("predict", tmp_path / "m", tmp_path / name, "--keep", "code").out.splitlines()
        for name in ("all.csv", "one.csv")
    )
    assert alone == whole[:2] and alone[1].startswith("007,")


def test_predict_matches_spellings_reports_new_levels_and_defuses_formulas(cli, model, churn, tmp_path):
    table = hb.read_table(churn)[:3].with_columns(
        pl.col("contract").str.to_uppercase() + " ", region=pl.Series(["=1+1", "Mars", "-5"])
    )
    table.write_csv(tmp_path / "new.csv")
    printed = cli("predict", model, tmp_path / "new.csv")
    assert [row["region"] for row in csv.DictReader(printed.out.splitlines())] == ["'=1+1", "Mars", "-5"]
    assert '"Mars"' in printed.err and "contract" not in printed.err


def test_rows_without_a_target_are_counted_and_left_out(cli, churn, tmp_path):
    table = hb.read_table(churn)
    table.with_columns(table["churn"].scatter(range(7), None)).write_csv(tmp_path / "gaps.csv")
    printed = cli("check", tmp_path / "gaps.csv", "--target", "churn", "--json")
    assert printed.json["rows"] == 5993 and "Left out 7 rows" in printed.err


def test_number_codes_can_be_levels(cli, churn):
    assert (
        "support_calls in {" in cli("rules", churn, "--target", "churn", "--categorical", "support_calls").out
    )


def test_mistakes_exit_with_one_message(cli, churn, model, tmp_path):
    before = churn.read_bytes()
    (tmp_path / "link.csv").symlink_to(churn)
    for words, cause in [
        (["rules", churn, "--target", "chrun"], 'Did you mean "churn"'),
        (["rules", churn, "--target", "churn", "--positive", "maybe"], "no class"),
        (["rules", churn, "--target", "customer_id"], "like an ID"),
        (["rules", tmp_path / "absent.csv", "--target", "y"], "no file"),
        (["rules", churn], "--target"),
        (["predict", churn, churn], "not a Hornbeam model"),
        (["predict", tmp_path / "absent", churn], "No such file"),
        (["predict", model, churn, "-o", tmp_path / "link.csv"], "is an input"),
        (["predict", model, churn, "-o", "/dev/full"], "No space"),
        (["fit", churn, "--target", "churn", "-o", churn], "is an input"),
        (["fit", churn, "--target", "churn", "-o", tmp_path / "no" / "m"], "does not exist"),
    ]:
        assert cause in cli(*words, status=2).err
    assert churn.read_bytes() == before


def test_control_characters_do_not_reach_the_terminal(cli, churn, tmp_path):
    hb.read_table(churn).with_columns(pl.col("contract") + "\x1b[2J").rename(
        {"tenure": "[red]ten\x1bure"}
    ).write_csv(tmp_path / "t.csv")
    printed = cli("rules", tmp_path / "t.csv", "--target", "churn", "--tree").out
    assert "\x1b" not in printed and "[red]ten\\x1bure" in printed


def test_standard_input_and_a_closed_pipe(model, churn):
    command = f"{sys.executable} -m hornbeam predict {model} - < {churn} | head -1"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (
        done.stdout.startswith("customer_id,")
        and "Traceback" not in done.stderr
        and "Error" not in done.stderr
    )


@pytest.mark.parametrize("classes", [2, 4])
def test_class_metrics_agree_with_scikit_learn(classes):
    X, y = numeric(900, classes=classes)
    forest = hb.RandomForestClassifier(20, min_samples_leaf=15, random_state=0).fit(X[:500], y[:500])
    y, shares, average = y[500:], forest.predict_proba(X[500:]), "binary" if classes == 2 else "macro"
    said, scores = shares.argmax(axis=1), shares[:, 1] if classes == 2 else shares
    for found in (hb.evaluate(forest, X[500:], y), hb.evaluate(y, said, scores)):
        assert (
            found.accuracy,
            found.precision,
            found.recall,
            found.auc,
            found.log_loss,
            found.brier,
        ) == pytest.approx(
            (
                metrics.accuracy_score(y, said),
                metrics.precision_score(y, said, average=average),
                metrics.recall_score(y, said, average=average),
                metrics.roc_auc_score(y, scores, multi_class="ovr"),
                metrics.log_loss(y, scores),
                metrics.brier_score_loss(y, scores),
            )
        )


def test_amount_metrics_agree_with_scikit_learn():
    X, y = numeric()
    found = hb.evaluate(y, X[:, 0])
    assert (found.mae, found.rmse, found.r2) == pytest.approx(
        [
            each(y, X[:, 0])
            for each in (metrics.mean_absolute_error, metrics.root_mean_squared_error, metrics.r2_score)
        ]
    )


def test_no_errors_at_all_is_flagged_as_a_likely_leak():
    found = hb.evaluate(["a", "b", "b"], ["a", "b", "b"])
    assert "likely a leak" in str(found) and found.to_dict()["false_positives"] == {
        "count": 0,
        "rate": 0,
        "share_of_errors": None,
    }


def test_evaluate_tells_the_training_rows_from_others(cli, tmp_path):
    random = np.random.default_rng(0)
    for name in ("old", "new"):
        x = random.normal(size=300)
        pl.DataFrame({"x": x, "z": random.normal(size=300), "y": x + random.normal(size=300)}).write_csv(
            tmp_path / name
        )
    for kind in ("tree", "forest", "boosting"):
        cli("fit", tmp_path / "old", "--target", "y", "--model", kind, "-o", tmp_path / "model")
        told = [
            "flatter" in cli("evaluate", tmp_path / "model", tmp_path / name).err for name in ("old", "new")
        ]
        assert told == [True, False]


@pytest.mark.parametrize("levels", [[0.8], [0.1, 0.5, 0.9]])
def test_quantiles_are_measured_as_scikit_learn_measures_them(levels):
    X = np.random.default_rng(0).normal(size=(2000, 2))
    y = X.sum(axis=1)
    model = hb.GradientBoostingRegressor(20, loss="quantile", quantile=levels).fit(X[:1000, :1], y[:1000])
    predicted = model.predict(X[1000:, :1]).reshape(1000, -1).T
    scores = hb.evaluate(model, X[1000:, :1], y[1000:]).quantiles
    for score, level, values in zip(scores, levels, predicted, strict=True):
        assert score.pinball_loss == pytest.approx(mean_pinball_loss(y[1000:], values, alpha=level))
        assert score.at_or_below == np.mean(y[1000:] <= values)


def test_with_plenty_of_rows_a_fit_is_measured_and_not_repeated(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("hornbeam.jobs.trials.PLENTY_OF_ROWS", 1000)
    monkeypatch.setattr("hornbeam.jobs.trials.TESTING_ROWS", 100)
    x = np.random.default_rng(0).normal(size=(3, 1000))
    pl.DataFrame({"a": x[0], "b": x[1], "y": x.sum(axis=0) > 0}).write_csv(tmp_path / "data")
    fit = cli(
        "fit", tmp_path / "data", "--target", "y", "--model", "tree", "-o", tmp_path / "model", "--json"
    ).json
    assert (fit["rows"], fit["metrics"]["rows"]) == (900, 100)
    assert hb.load(tmp_path / "model").model_.ensemble.stats["rows"][0] == 900


@pytest.mark.parametrize("spelling", ["2020-01-{} 10:00:00", "{}/01/2020"])
def test_dates_that_serve_as_levels_are_known_again(cli, tmp_path, spelling):
    days = np.arange(300) % 3 + 13
    pl.DataFrame(
        {"day": list(map(spelling.format, days)), "y": days % 2 * 10.0 + np.linspace(0, 0.1, 300)}
    ).write_csv(data := tmp_path / "data")
    cli(
        "fit",
        data,
        "--target",
        "y",
        "--categorical",
        "day",
        "--keep",
        "day",
        "--model",
        "tree",
        "-o",
        tmp_path / "m",
    )
    assert cli("evaluate", tmp_path / "m", data, "--json").json["mae"] < 0.1


@pytest.mark.parametrize("large", [0, 10**9])
def test_one_class_against_the_rest_is_evaluated_on_the_original_labels(cli, tmp_path, monkeypatch, large):
    monkeypatch.setattr("hornbeam.jobs.fit.LARGE_CELLS", large)
    x = np.random.default_rng(0).normal(size=(2, 900))
    pl.DataFrame(
        {"x": x[0], "z": x[1], "y": np.array(["lo", "mid", "hi"])[np.digitize(x[0], [-0.5, 0.5])]}
    ).write_csv(data := tmp_path / "data")
    cli("fit", data, "--target", "y", "--positive", "mid", "--only", "z", "--keep", "x", "-o", tmp_path / "m")
    measured = cli("evaluate", tmp_path / "m", data, "--json").json
    assert measured["positive"] == "mid" and measured["accuracy"] > 0.95


def test_an_input_gives_up_its_name_to_an_added_column(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = np.arange(400) % 20
    pl.DataFrame({"x": x, "y": x > 12, "prediction": "own", "segment": "own"}).write_csv("t.csv")
    for name, command in {"prediction": ["fit", "--model", "tree"], "segment": ["rules"]}.items():
        cli(*command, "t.csv", "--target", "y", "-o", "m")
        written = pl.read_csv(cli("predict", "m", "t.csv").out.encode())
        assert set(written[f"{name}_input"]) == {"own"} and written[name].n_unique() > 1


@pytest.mark.parametrize("flags", [("--report", "-o"), ("--report", "--save"), ("--save", "-o")])
def test_two_outputs_cannot_share_a_file(cli, churn, tmp_path, flags):
    words = [word for flag in flags for word in (flag, tmp_path / "out")]
    assert " and ".join(flags) + " name the same file" in cli("forecast", churn, *words, status=2).err
