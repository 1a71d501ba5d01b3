"""Thresholds from costs, false alarms of audits, and reasons."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV, train_test_split

import hornbeam as hb

from .measure import Sheet, race
from .tables import load

COST_OF_A_MISS = 10
SPLITS = 10
AUDITS = 400
RARE_OUTCOMES = ["lending_club", "bank_marketing", "credit_default"]


def cost(y, decided):
    return np.mean(np.where(y == 1, COST_OF_A_MISS * (decided == 0), decided == 1))


def plain_boosting(**settings):
    """The peer fits six times for each split, which a blend would make slow."""
    return hb.GradientBoostingClassifier(subsample=0.8, **settings)


def costs_of_one_split(estimator, X, y, seed):
    X, held_out, y, truth = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
    model = estimator(random_state=seed)
    ours = hb.GroupThresholdClassifier(model, None, false_negative_cost=COST_OF_A_MISS).fit(X, y)
    tuned = TunedThresholdClassifierCV(model, scoring=make_scorer(cost, greater_is_better=False)).fit(X, y)
    return [cost(truth, each.predict(held_out)) for each in (ours, tuned, ours.estimator_)]


def thresholds(names=RARE_OUTCOMES, most_rows=None):
    def row(table, estimator):
        y = (table.y == np.bincount(table.y).argmin()).astype(int)
        X = pd.concat(table.frames)
        costs = np.array([costs_of_one_split(estimator, X, y, seed) for seed in range(SPLITS)])
        ours, tuned, likeliest = costs.mean(axis=0).tolist()
        wins = f"{np.count_nonzero(costs[:, 0] <= costs[:, 1])} of {SPLITS}"
        return table.name, estimator.__name__, ours, tuned, likeliest, wins, f"{ours / tuned:.3f}"

    columns = (
        "table",
        "model",
        "ours",
        "TunedThresholdClassifierCV",
        "likeliest class",
        "no higher in",
        "ours / tuned",
    )
    Sheet(f"Held-out cost for each row, at {COST_OF_A_MISS} to 1", *columns).fill(
        row(table, estimator)
        for table in load(names, most_rows)
        for estimator in (hb.RandomForestClassifier, plain_boosting)
    )


def audits():
    def row(count):
        random = np.random.default_rng(0)
        found = (
            hb.audit(
                *random.integers(2, size=(2, 3000)), sensitive_features=random.integers(count, size=3000)
            )
            for _ in range(AUDITS)
        )
        return count, f"{np.mean([not each.findings[0].startswith('No group') for each in found]):.1%}"

    Sheet(f"{AUDITS} audits of 3,000 coin flips", "groups", "report a gap").fill(map(row, (2, 6, 12)))


def reasons():
    def row(table):
        (X, held_out), y = table.frames, table.y_train
        model = hb.GradientBoostingClassifier(random_state=0).fit(X, y)
        words, values = race(
            partial(model.reasons, held_out), partial(model.shap_values, held_out), patience=5
        )
        return table.name, round(len(held_out) / words), words / values

    Sheet("Three reasons from boosting", "table", "rows a second", "time / shap_values ratio").fill(
        map(row, load(RARE_OUTCOMES))
    )
