"""Audits report gaps that are there, and neither invent one nor give an all-clear that the rows cannot bear."""

import math

import numpy as np
import polars as pl
import pytest
from scipy import stats

import hornbeam as hb
from hornbeam.fairness.gaps import gap_between
from hornbeam.fairness.rates import Estimate

ALL_CLEAR = "No group differs"


def reports_a_gap(audit):
    return any("a gap of" in each and "unseen" not in each for each in audit.findings)


@pytest.mark.parametrize("count", [2, 6, 12])
def test_coin_flips_seldom_show_a_gap(count):
    random = np.random.default_rng(count)
    audits = (
        hb.audit(*random.integers(2, size=(2, 3000)), sensitive_features=random.integers(count, size=3000))
        for _ in range(400)
    )
    assert 4 <= sum(ALL_CLEAR not in each.findings[0] for each in audits) <= 28


def test_small_groups_rare_errors_and_skewed_amounts_seldom_show_a_gap():
    random, alarms = np.random.default_rng(0), np.zeros(2, int)
    for _ in range(200):
        groups = random.choice(8, 2000, p=[0.86] + [0.02] * 7)
        amounts = random.lognormal(size=2000)
        alarms += [
            reports_a_gap(hb.audit(*(random.random((2, 2000)) < 0.04), sensitive_features=groups)),
            reports_a_gap(hb.audit(amounts, np.full(2000, 1.6), sensitive_features=groups)),
        ]
    assert alarms.max() <= 14


def test_a_gap_is_beyond_noise_when_fishers_mid_p_says_so():
    random = np.random.default_rng(0)
    for _ in range(300):
        own, other = random.integers(1, 10 ** random.integers(1, 5, size=2))
        rate = random.random() ** 3
        hits = random.binomial([own, other], [min(rate * random.uniform(0.6, 1.6), 1), rate])
        law = stats.hypergeom(own + other, hits.sum(), own)
        tail = min(law.sf(hits[0]), law.cdf(hits[0] - 1)) + law.pmf(hits[0]) / 2
        gap = gap_between(Estimate.of_share(hits[0], own), Estimate.of_share(hits[1], other), 1)
        assert gap.beyond_noise == (tail < 0.025)


def test_the_widest_real_gap_leads_whichever_class_it_is_in():
    random = np.random.default_rng(0)
    y, group = random.integers(3, size=3000), random.choice(["a", "a", "b"], 3000)
    said = np.where((group == "b") & (y == 1) & (random.random(3000) < 0.57), 2, y)
    audit = hb.audit(y, said, sensitive_features=group)
    assert str(audit).startswith('For "1", the false-negative rate is 5') and ALL_CLEAR not in str(audit)
    assert audit.positive == 1 and list(audit.by_class) == ["0", "1", "2"]


def test_a_gap_in_one_of_the_crossed_columns_is_reported():
    random = np.random.default_rng(0)
    groups = pl.DataFrame({"town": random.integers(20, size=4000), "sex": random.integers(2, size=4000)})
    selected = random.random(4000) < 0.45 + 0.1 * groups["sex"].to_numpy()
    findings = hb.audit(random.random(4000) < 0.5, selected, sensitive_features=groups).findings
    assert any(each.startswith('By "sex" alone, the selection rate') for each in findings)


@pytest.mark.parametrize("threshold", [0.9, 0.0])
def test_when_nobody_or_everybody_is_selected_the_scores_are_compared(threshold):
    random = np.random.default_rng(0)
    group, y, scores = random.integers(2, size=4000), random.random(4000) < 0.1, random.random(4000) / 5
    alike, apart = (
        hb.audit(y, scores + 0.03 * lean * group, sensitive_features=group, threshold=threshold)
        for lean in (0, 1)
    )
    assert ALL_CLEAR not in str(alike) + str(apart) and reports_a_gap(apart) and not reports_a_gap(alike)
    assert "is selected" in alike.findings[0] and "could have gone unseen" in alike.findings[1]
    assert apart.at_base_rate.overall.selection_rate == pytest.approx(y.mean(), abs=0.01)


def test_no_all_clear_from_bare_decisions_few_rows_or_one_group():
    y, group = np.arange(2000) % 10 == 0, np.arange(2000) // 1000
    assert hb.audit(y, y & False, sensitive_features=group).findings[0].startswith("Nobody is selected")
    few = hb.audit(np.arange(40) % 2, np.arange(40) // 2 % 2, sensitive_features=np.arange(40) // 20)
    assert "too few rows" in few.findings[0] and "could have gone unseen" in few.findings[1]
    assert ALL_CLEAR not in str(few) + str(hb.audit(y, y, sensitive_features=group * 0))


def test_the_gap_that_could_go_unseen_covers_the_true_one():
    random = np.random.default_rng(0)
    sides = (map(Estimate.of_share, random.binomial([40, 200], [0.3, 0.2]), [40, 200]) for _ in range(400))
    assert np.mean([gap_between(*each, 8).widest_plausible >= 0.1 for each in sides]) >= 0.95


@pytest.mark.parametrize("seed", range(12))
def test_bands_hold_the_rows_that_their_names_say(seed):
    random = np.random.default_rng(seed)
    values = [
        random.integers(18, 80, 900),
        random.lognormal(seed, 1, 900),
        random.normal(size=900) / 1000,
        random.exponential(300, 900).round() * (random.random(900) < 0.3),
    ][seed % 4]
    audit = hb.audit(*random.integers(2, size=(2, 900)), sensitive_features=values)
    assert 2 <= len(audit.groups) <= 5 and "bands" in audit.notices[0]
    for name, rates in audit.groups.items():
        match name.replace(",", "").split():
            case ["under", high]:
                low, high = -math.inf, float(high)
            case [low, "and", "over"]:
                low, high = float(low), math.inf
            case [low, "to", "under", high]:
                low, high = float(low), float(high)
            case [low, *rest]:
                low, high = float(low), float(rest[-1] if rest else low) + 1
        assert rates.rows == np.count_nonzero((low <= values) & (values < high))


def test_a_rare_outcome_gets_no_all_clear_from_an_empty_selection(cli, public, tmp_path):
    loans = public / "lending_club.parquet"
    cli("fit", loans, "--target", "Class", "--model", "forest", "--trees", 30, "-o", tmp_path / "m")
    printed = cli("audit", loans, "--target", "Class", "--model", tmp_path / "m", "--group", "term").out
    assert ALL_CLEAR not in printed and '"term_60"' in printed.splitlines()[0]


def test_a_group_of_numbers_may_be_an_input_and_is_banded(cli, churn, tmp_path):
    table = hb.read_table(churn).with_columns(sex=pl.int_range(pl.len()) % 2 + 1)
    table.write_csv(data := tmp_path / "data.csv")
    cli("fit", data, "--target", "churn", "--model", "tree", "-o", tmp_path / "m")

    def groups(*words):
        found = cli(
            "audit", data, "--target", "churn", "--model", tmp_path / "m", "--json", "--group", *words
        )
        return {name: rates["rows"] for name, rates in found.json["groups"].items()}

    assert groups("sex") == {"1": 3000, "2": 3000}
    assert groups("age")["30 to 44"] == table["age"].is_between(30, 44).sum()
    assert len(groups("age", "--categorical", "age")) == table["age"].n_unique()


@pytest.mark.parametrize(
    ("hits", "own", "other_hits", "other"), [(5, 12, 9, 60), (4, 4, 10, 26), (30, 80, 20, 90)]
)
def test_noise_lies_between_the_last_count_that_chance_explains_and_the_next(hits, own, other_hits, other):
    total = hits + other_hits
    chance, counts = stats.hypergeom(own + other, total, own), np.arange(own + 1)
    last = counts[chance.sf(counts) + chance.pmf(counts) / 2 >= (1 - 0.95 ** (1 / 15)) / 2].max()
    low, high = (count / own - (total - count) / other for count in (last, last + 1))
    gap = gap_between(Estimate.of_share(hits, own), Estimate.of_share(other_hits, other), 15)
    assert low + 0.001 < gap.noise < high


@pytest.mark.parametrize("reference", ["a", "b"])
def test_the_headline_says_which_group_a_gap_works_against(reference):
    random = np.random.default_rng(0)
    y, is_b, slips = random.random((3, 4000)) < 0.5
    groups = {"sensitive_features": np.where(is_b, "b", "a"), "reference": reference}
    missed, accused = (hb.audit(y, y ^ (is_b & slips & among), **groups).findings[0] for among in (y, ~y))
    ending = 'against "{}" if a prediction of "True" is unwelcome, and against "{}" if it is welcome.'
    assert missed.endswith(ending.format("a", "b")) and accused.endswith(ending.format("b", "a"))
    amounts, noise = random.normal(size=(2, 4000))
    assert 'against "b", whose' in hb.audit(amounts, amounts + noise * (1 + is_b), **groups).findings[0]
