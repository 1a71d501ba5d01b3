"""How well a list of rules says whom to call first, beside a small tree and subgroup discovery."""

import importlib.util
import statistics

import numpy as np
from sklearn.tree import DecisionTreeClassifier

import hornbeam as hb

from .measure import Sheet
from .tables import load

TABLES = (
    "adult bank_marketing telco_churn credit_default spambase credit_scoring lending_club health_insurance "
    "law_school remote_work"
).split()
MOST_ROWS = 20_000
BUDGETS = np.arange(1, 31) / 100
RULES = 8


def early_gain(is_case, scores):
    """Over the first 1% to 30% of the rows by score: the share of cases caught, less the share of rows taken."""
    _, tiers = np.unique(-scores, return_inverse=True)
    taken, caught = (np.append(0, np.bincount(tiers, each).cumsum()) for each in (None, is_case))
    return float(np.mean(np.interp(BUDGETS, taken / taken[-1], caught / caught[-1]) - BUDGETS))


def list_scores(found, X):
    """The rules above the average in order, then the rows that meet none, and last the clearest below it."""
    segments = found.predict(X)["segment"].fill_null(0).to_numpy()
    count = len(found.rules)
    signs = np.array([0, *(1 if rule.side == "above" else -1 for rule in found.rules)])
    return signs[segments] * (count + 1 - segments), segments


def subgroup_scores(train, y, test):
    """The best subgroups by pysubgroup's beam search, taken in the order of their rates."""
    import pysubgroup as ps

    def plain(frame):
        return frame.astype(dict.fromkeys(frame.select_dtypes("category"), object))

    data, test = plain(train).assign(is_case=y), plain(test)
    selectors = ps.create_selectors(data, nbins=10, intervals_only=False, ignore=["is_case"])
    task = ps.SubgroupDiscoveryTask(
        data, ps.BinaryTarget("is_case", True), selectors, ps.StandardQF(0.5), result_set_size=RULES, depth=3
    )
    subgroups = [entry[1] for entry in ps.BeamSearch().execute(task).results]
    return np.max([each.covers(test) * y[each.covers(data)].mean() for each in subgroups], axis=0)


def rules():
    has_peer = importlib.util.find_spec("pysubgroup") is not None
    sheet = Sheet(
        "Early gain, as a share of default boosting's",
        *("table", "boosting's gain", "rules", "8-leaf tree", "pysubgroup", "rules on their side"),
    )
    shares, right, listed = [], 0, 0
    for table in load(TABLES, MOST_ROWS):
        is_case = table.y == np.bincount(table.y).argmin()
        y, later = is_case[: table.cut], is_case[table.cut :]
        (train, test), (array, test_array) = table.frames, table.arrays
        boosted = hb.GradientBoostingClassifier(random_state=0).fit(train, y).predict_proba(test)[:, 1]
        tree = DecisionTreeClassifier(max_leaf_nodes=RULES, random_state=0).fit(array, y)
        found = hb.find_rules(train.assign(is_case=y), "is_case")
        ours, segments = list_scores(found, test)
        rivals = [ours, tree.predict_proba(test_array)[:, 1]]
        rivals += [subgroup_scores(train, y, test)] if has_peer else []
        best = early_gain(later, boosted)
        shares.append([early_gain(later, scores) / best for scores in rivals])
        on_side = sum(
            (segments == number).any()
            and (later[segments == number].mean() > later.mean()) == (rule.side == "above")
            for number, rule in enumerate(found.rules, 1)
        )
        right, listed = right + on_side, listed + len(found.rules)
        sheet.add(
            table.name,
            best,
            *shares[-1],
            *["not installed"] * (not has_peer),
            f"{on_side} of {len(found.rules)}",
        )
    if shares:
        means = map(statistics.mean, zip(*shares, strict=True))
        sheet.add("**mean**", "", *means, *[""] * (not has_peer), f"{right} of {listed}")
