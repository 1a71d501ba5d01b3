import copy
import datetime
import json
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from samples import mixed
from sklearn.metrics import roc_auc_score

import hornbeam as hb
from hornbeam.model.decision import GroupThresholds


@pytest.fixture(scope="module", params=[("bad", "good"), ("yes", "no")])
def loans(request):
    """With no gaps. Most rows have the best `late`, which is therefore the nearest to the average."""
    random = np.random.default_rng(0)
    late, age, kind, shop = random.random(4000) < 0.1, *random.integers([[50], [3], [100]], size=(3, 4000))
    risk = 2 * late - age / 20 + (kind == 0) + 1.5 * (shop % 4 == 0) + random.logistic(size=4000)
    names = {"kind": [f"k{each}" for each in kind], "shop": [f"s{each}" for each in shop]}
    X = pl.DataFrame({"late": late * 1, "age": 18 + age} | names)
    return hb.AdditiveClassifier(random_state=0).fit(X, np.where(risk > 0, *request.param)), X


@pytest.mark.parametrize("labels", [("good", "bad"), ("no", "yes")])
def test_a_scorecard_is_its_printed_points(labels, tmp_path):
    X, y = mixed(4000, classes=4)
    y = np.array(labels)[(y == "class '3").astype(int)]
    model = hb.AdditiveClassifier(random_state=0).fit(X[:3000], y[:3000])
    card, X, is_positive = (
        model.scorecard(4, points_to_double=40, base_points=500, base_odds=10),
        X[3000:],
        y[3000:] == labels[1],
    )
    sheet = card.sheet()
    assert sheet.positive == labels[1] and len(sheet.columns) == 4
    assert max(np.unique([line.column for line in sheet.lines], return_counts=True)[1]) <= 6
    schema, encoded = card.model_.schema, card._encode(X)
    meets = [line.condition.matches(encoded[:, schema.names.index(line.column)]) for line in sheet.lines]
    totals = sheet.start + np.array([line.points for line in sheet.lines]) @ np.array(meets)
    assert (totals == card.points(X)).all()
    chances = card.predict_proba(X)[:, list(card.classes_).index(labels[1])]
    assert np.allclose((1 - chances) / chances, 10 * 2 ** ((totals - 500) / 40))
    assert chances.mean() == pytest.approx(is_positive.mean(), abs=0.03)
    assert (
        roc_auc_score(is_positive, chances) == pytest.approx(sheet.auc, abs=0.03)
        and sheet.auc < sheet.full_auc
    )

    lost = {
        line.code: (max(each.points for each in sheet.lines if each.column == line.column) - line.points)
        * met[0]
        for line, met in zip(sheet.lines, meets, strict=True)
    }
    assert card.reasons(X[:1], 6)["reason_1"][0].startswith(max(lost, key=lost.get))
    card.save(tmp_path / "card")
    assert str(hb.load(tmp_path / "card")) == str(card)


def test_a_scorecards_auc_on_noise_is_a_half():
    random = np.random.default_rng(0)
    X = pl.DataFrame(random.normal(size=(2000, 10))).with_columns(
        wide=random.integers(300, size=2000).astype(str)
    )
    assert hb.Scorecard(random_state=0).fit(X, random.random(2000) < 0.4).sheet().auc < 0.55


def test_a_reason_code_for_a_gap_names_no_range():
    random = np.random.default_rng(0)
    x = random.normal(size=(1500, 1))
    model = hb.AdditiveClassifier(random_state=0).fit(
        x, np.where(random.logistic(size=1500) < x[:, 0], "a", "b")
    )
    assert "x0 is missing" in model.scorecard().reasons([[np.nan]], 1).item()
    with pytest.raises(hb.HornbeamError, match="sample_weight"):
        hb.evaluate(model, x, model.predict(x), sample_weight=np.ones(1500))


def test_what_training_never_saw_gets_the_best_line_not_above_the_average(loans, tmp_path):
    loans[0].scorecard().save(tmp_path / "card")
    card = hb.load(tmp_path / "card")
    for record in {}, {"kind": "new", "shop": "new"}:
        reached = card.explain([record]).lines
        assert {line.column for line in reached} == set(loans[1].columns)
        for line in reached:
            own = [each for each in card.sheet().lines if each.column == line.column]
            average = np.average([each.points for each in own], weights=[each.rows for each in own])
            assert line.points == max(each.points for each in own if each.points <= average)
            assert [each for each in own if each.text.endswith("*")] == [line]


def test_printed_ranges_meet_and_hold_for_fractions(loans):
    card = loans[0].scorecard()
    ages = [line for line in card.sheet().lines if line.column == "age"]
    ends = [int(end) for line in ages for end in re.findall(r"[\d.]+", line.text)]
    assert len(ages) > 2 and ends[::2] == ends[1::2]
    unknown = dict.fromkeys(card.feature_names_in_)
    for place, end in enumerate(ends[::2]):
        assert ages[place] in card.explain([unknown | {"age": end}]).lines
        assert ages[place + 1] in card.explain([unknown | {"age": end + 0.25}]).lines


def test_cuts_lie_on_the_round_numbers_that_amounts_pile_up_on():
    random = np.random.default_rng(0)
    amount = random.choice([0, 18, 950, 1000, 1020, 1300], 3000)
    y = random.logistic(size=3000) < 2 * (amount > 0) + 2 * (amount > 1000) - 2
    card = hb.Scorecard(max_ranges=3, random_state=0).fit(pl.DataFrame({"amount": amount}), y)
    assert [line.condition.high for line in card.sheet().lines] == [0, 1000, None]


def test_lines_of_equal_points_are_one(loans):
    model, X = loans
    fine, card = model.scorecard(), model.scorecard(points_to_double=1)
    for column in card.sheet().columns:
        lines = [line for line in card.sheet().lines if line.column == column]
        assert np.diff([line.points for line in lines]).all() and sum(line.rows for line in lines) == len(X)
    assert len(card.sheet().lines) < len(fine.sheet().lines)
    assert np.abs(card.points(X) - 600 - (fine.points(X) - 600) / 20).max() < 2.5


@pytest.mark.parametrize("threshold", [None, 0, 0.17, 0.2, 0.5, 2])
@pytest.mark.parametrize("base_odds", [50, 1])  # at 1, totals lie exactly on 0.2 and 0.5
def test_the_printed_cut_off_decides_as_predict_does(loans, threshold, base_odds, tmp_path):
    card, X = loans[0].scorecard(base_odds=base_odds, points_to_double=4), loans[1]
    totals = card.points(X)
    card.model_ = replace(
        card.model_, thresholds=None if threshold is None else GroupThresholds.for_all(threshold)
    )
    sheet = card.sheet()
    card.save(tmp_path / "card")
    is_positive = hb.load(tmp_path / "card").predict(X) == sheet.positive
    if threshold in (0, 2):
        assert f'is "{sheet.negative if threshold else sheet.positive}" at every total' in str(sheet)
        assert (is_positive == (threshold == 0)).all()
        return
    cut = int(re.search(rf'"{sheet.positive}" at (\d+) points or fewer', str(sheet))[1])
    assert (is_positive == (totals <= cut)).all()
    assert cut == np.floor(600 + 4 * np.log2((1 / (threshold or 0.5) - 1) / base_odds))
    assert f"at {cut} points or fewer" in sheet.to_html()


def test_a_card_says_that_it_drops_the_models_threshold(loans, caplog):
    model = copy.copy(loans[0])
    model.model_ = replace(model.model_, thresholds=GroupThresholds.for_all(0.1))
    assert "from a probability of 0.1" in model.to_text()
    assert model.scorecard().model_.thresholds is None and "threshold" in caplog.text


def test_explanations_and_reasons_tell_a_time_of_day_by_the_clock():
    X = pl.DataFrame({"start": [datetime.time(6), datetime.time(18, 30)] * 50})
    model = hb.AdditiveRegressor(random_state=0).fit(X, [0.5, 2.5] * 50)
    assert model.explain(X, 1).contributions[0].value == "18:30"
    assert model.reasons(X, 1)["reason_1"][0].startswith("start = 06:00 (lowers")


def test_text_speaks_of_the_positive_class_as_the_shapes_do(loans):
    model, card = loans[0], loans[0].scorecard()
    late = re.search(r"(?m)^  late is 1 +(\S+)", model.to_text())[1]
    assert float(late) > 1 and f'log-odds of "{card.sheet().positive}"' in model.to_text()
    assert card.to_text() == str(card)


def test_every_level_can_be_read(loans):
    model, X = loans
    for text in str(model.scorecard()), model.to_text():
        assert " more" in text and all(f'"{shop}"' in text for shop in X["shop"].unique())
    assert "to_text()" in str(model.shapes())


def test_one_record_and_an_explanation_give_the_points_and_reasons(loans):
    card, X = loans[0].scorecard(), loans[1][:20]
    for row, (points, reasons) in enumerate(zip(card.points(X), card.reasons(X, 4).rows(), strict=True)):
        answer, explanation = card.predict_one(X.row(row, named=True)), card.explain(X, row)
        for told in json.loads(json.dumps(answer)), explanation.to_dict():
            assert (told["points"], told["reasons"]) == (points, list(filter(None, reasons)))
        assert list(answer["probabilities"].values()) == card.predict_proba(X)[row].tolist()
        *parts, total = map(int, re.findall(r"(?m)  (\d+)$", str(explanation)))
        assert sum(parts) == total == points
