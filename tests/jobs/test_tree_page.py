"""A tree's page: its form, typed into key by key in Chromium and Firefox, and its outline."""

import datetime
import re

import numpy as np
import polars as pl
import pytest
from pages import cut_off, on_paper
from samples import mixed

import hornbeam as hb

START = datetime.datetime(2022, 1, 1)
FIELDS = "[...document.querySelectorAll('[data-column]')]"
OUTPUT = "document.querySelector('output')"


def keys_for(value):
    """What a user types into a column's field, and into its field for the time."""
    if isinstance(value, datetime.datetime):
        value = value.astimezone(datetime.UTC) if value.tzinfo else value
        return [f"{value:%m%d%Y}", f"{value:%H:%M:%S}".removesuffix("00:00:00")]
    if isinstance(value, datetime.date):
        return [f"{value:%m%d%Y}"]
    return [] if value is None else [str(value)]


def enter(keyboard, case):
    """Type a case into the emptied form. Returns the prediction, or None, and the sentence."""
    keyboard.run("[document.activeElement.blur(), document.forms[0].reset()]")
    for place, name in enumerate(keyboard.run(f"{FIELDS}.map((field) => field.dataset.column)")):
        for part, keys in enumerate(keys_for(case.get(name))):
            keyboard.run(f"{FIELDS}[{place}].closest('div').querySelectorAll('input')[{part}].focus()")
            keyboard.press(keys)
    return keyboard.run(f"[{OUTPUT}.dataset.prediction ?? null, {OUTPUT}.textContent]")


def marked(keyboard):
    return keyboard.run(f"{FIELDS}.filter((f) => f.ariaInvalid == 'true').map((f) => f.dataset.column)")


@pytest.mark.parametrize(("classes", "leaves"), [(3, None), (0, "linear")])
def test_a_typed_case_gives_the_models_prediction(classes, leaves, keyboard, tmp_path):
    X, y = mixed(400, classes)
    tree = hb.DecisionTreeClassifier if classes else hb.DecisionTreeRegressor
    tree = tree(min_samples_leaf=3, **({} if classes else {"leaves": leaves})).fit(X, y)
    tree.to_html(tmp_path / "r.html")
    keyboard.open(tmp_path / "r.html")
    cases = mixed(3, seed=9)[0]
    for case, expected in zip(cases.rows(named=True), tree.predict(cases), strict=True):
        shown, _ = enter(keyboard, case)
        assert shown == expected if classes else float(shown) == pytest.approx(expected)
    assert keyboard.run("new Date(0).getTimezoneOffset()") == 480


def moments(random, rows):
    """Half of them are at midnight, where a shift of zone changes the day."""
    hours = random.integers(800, size=rows) * 24 + random.integers(24, size=rows) * random.integers(
        2, size=rows
    )
    return pl.Series([START + datetime.timedelta(hours=int(hour)) for hour in hours])


def calendar_effect(cells):
    parts = cells.dt
    return 8 * (parts.weekday() // 7) + 4 * (parts.month() % 2) + 2 * (parts.day() // 16)


COLUMNS = {
    "date": lambda cells: (cells.dt.date(), calendar_effect(cells)),
    "moment": lambda cells: (cells, calendar_effect(cells) + cells.dt.hour().sign()),
    "zoned": lambda cells: (
        cells.dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Kolkata"),
        calendar_effect(cells) + cells.dt.hour().sign(),
    ),
    "time of day": lambda cells: (cells.dt.time(), cells.dt.hour()),
    "huge integer": lambda cells: (cells.dt.hour().cast(pl.Int64) + 2**60, cells.dt.hour()),
    "wide category": lambda cells: (cells.dt.ordinal_day().cast(pl.String) + "d", cells.dt.ordinal_day() % 3),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_each_kind_of_column_is_read_as_predict_reads_it(kind, keyboard, tmp_path):
    cells, y = COLUMNS[kind](moments(np.random.default_rng(0), 3000))
    X = pl.DataFrame({"x": cells})
    tree = hb.DecisionTreeRegressor(min_samples_leaf=1).fit(X, y.cast(pl.Float64))
    tree.to_html(tmp_path / "r.html")
    keyboard.open(tmp_path / "r.html")
    outcomes, rows = np.unique(y, return_index=True)
    cases = X[rows[:: max(len(outcomes) // 4, 1)]]
    shown = [float(enter(keyboard, case)[0]) for case in cases.rows(named=True)]
    assert shown == pytest.approx(tree.predict(cases)) and len(set(shown)) > 2
    assert ("UTC" in keyboard.run("document.querySelector('.case').textContent")) == (kind == "zoned")
    assert ("weekday of x" in tree.to_text()) == (kind in ("date", "moment", "zoned"))


@pytest.fixture(scope="module")
def small_tree(tmp_path_factory):
    random = np.random.default_rng(0)
    X = pl.DataFrame(
        {
            "plan": random.choice(["Gold", "Basic", "Two year"], 900),
            "fee": random.uniform(0, 100, 900),
            "since": moments(random, 900),
        }
    )
    score = (X["plan"] == "Two year").cast(int) + (X["fee"] > 50) + (X["since"].dt.year() > 2022)
    tree = hb.DecisionTreeClassifier(max_depth=3).fit(
        X, (random.random(900) < score.to_numpy() / 3).astype(int)
    )
    tree.to_html(path := tmp_path_factory.mktemp("tree") / "r.html")
    return tree, path


def test_what_is_mistyped_is_marked_and_gets_no_answer(keyboard, small_tree):
    keyboard.open(small_tree[1])
    for name, keys in [
        ("plan", "Gould"),
        ("fee", "12,5"),
        ("fee", "1O"),
        ("fee", "1e999"),
        ("since", "0305"),
    ]:
        shown, sentence = enter(keyboard, {"plan": "Gold", name: keys})
        assert shown is None and f'"{name}"' in sentence and marked(keyboard) == [name]
        assert keyboard.run("document.querySelectorAll('.lit').length") == 0
    assert enter(keyboard, {"plan": "two YEAR "}) == enter(keyboard, {"plan": "Two year"})
    assert "outside the training range" in enter(keyboard, {"fee": 5000})[1] and not marked(keyboard)


def test_a_picked_date_is_its_midnight_and_the_leaf_and_answer_give_one_figure(visit, small_tree):
    tree, path = small_tree
    page = visit(path)
    page.fill("[type=date]", "2023-06-01")  # what the calendar does
    case = pl.DataFrame({"plan": [None], "fee": [None], "since": [datetime.datetime(2023, 6, 1)]})
    figure = f'{tree.predict_proba(case)[0, 1]:.0%} chance of "1", so "{tree.predict(case)[0]}"'
    assert figure in page.inner_text("output") and figure in page.locator(".lit").last.inner_text()
    page.get_by_label("Time of since").fill("25:00")
    assert page.get_attribute("output", "data-prediction") is None


def test_a_tree_of_rules_answers_with_its_leafs_held_out_figure(show, churn):
    rules = hb.find_rules(churn, "churn", tree=True)
    page = show(rules)
    page.fill("[data-column=contract]", "Two years")
    shown = re.findall(r"[\d.]+%", page.inner_text("output"))
    assert shown == re.findall(r"[\d.]+%", page.locator(".lit small").last.inner_text())
    assert shown[0] in [rule.shown(rule.rate) for rule in rules.rules]


def test_an_answer_names_the_empty_fields_that_it_rests_on(visit, small_tree):
    page = visit(small_tree[1])
    page.fill("[data-column=plan]", "Gold")
    page.fill("[type=date]", "2023-06-01")
    assert 'It takes "fee" as missing.' in page.inner_text("output")
    page.fill("[data-column=fee]", "20")
    assert "missing" not in page.inner_text("output")


def test_a_large_tree_opens_folded_and_folds_by_mouse_and_keyboard(show, tmp_path):
    X, y = mixed(20_000)
    page = show(hb.DecisionTreeRegressor(min_samples_leaf=1).fit(X, y))
    assert (tmp_path / "r.html").stat().st_size < 2e6 and page.locator(".node").count() == 15
    page.locator(".node button").first.click()
    assert page.locator(".node").count() == 1
    page.keyboard.press("Enter")
    assert page.locator(".node").count() == 15


def test_long_names_keep_their_test_and_many_classes_share_no_colour_unsaid(show):
    name, cells = "a long question " * 12, np.arange(520) % 26
    page = show(hb.DecisionTreeClassifier().fit(pl.DataFrame({name: cells}), cells))
    labels = on_paper(page).locator(".node span").all_inner_texts()
    assert len(labels) == 51 and all(re.search(r"question +[<>]= \d+", label) for label in labels[1:])
    assert cut_off(page) == []
    colours = page.locator(".legend i").evaluate_all("keys => keys.map((key) => key.style.background)")
    assert len(set(colours)) == len(colours) == 7 and "20 more" in page.inner_text(".legend")
