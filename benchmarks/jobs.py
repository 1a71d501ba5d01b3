"""Every public function as a job on a table, beside the peers that do the same."""

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import lightgbm
import numpy as np
import sklearn.ensemble
import sklearn.inspection
import sklearn.metrics
import sklearn.tree
import sklearnex.ensemble
import xgboost
from fairlearn import metrics, postprocessing
from sklearn.base import clone

import hornbeam as hb

from .measure import CORES

EXPLAINED_ROWS, INTERACTING_ROWS = 500, 50


class Job(NamedTuple):
    name: str
    ours: Callable  # of the inputs, in any form
    peers: tuple[Callable, ...] = ()  # of the inputs as an array
    reads_every_row: bool = False  # if so, a peer's time includes making that array


def one_for_each_form(model):
    """A function from the inputs to a model of their own, since one fitted to text cannot read an array's codes."""
    models = defaultdict(partial(clone, model))
    return lambda X: models[type(X)]


def fitting(name, y, ours, *peers, **extra):
    fits = tuple(partial(peer.fit, y=y, **extra) for peer in peers)
    return Job(f"{name}: fit", lambda X: ours(X).fit(X, y, **extra), fits, True)


def forest_jobs(y, trees, has_missing) -> Iterator[Job]:
    """Fits at equal settings, each followed by the uses of its model."""
    full = {"min_samples_leaf": 1, "random_state": 0}
    ours, peer = (module.DecisionTreeClassifier(max_depth=12, **full) for module in (hb, sklearn.tree))
    yield fitting("tree", y, one_for_each_form(ours), peer)
    fastest = sklearn.ensemble if has_missing else sklearnex.ensemble  # oneDAL takes no missing cells
    for family, name in (("ExtraTreesClassifier", "extra trees"), ("RandomForestClassifier", "forest")):
        ours, peer = (getattr(module, family)(trees, n_jobs=CORES, **full) for module in (hb, fastest))
        yield fitting(name, y, forest := one_for_each_form(ours), peer)
    yield Job("forest: predict", lambda X: forest(X).predict_proba(X), (peer.predict_proba,), True)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model"
        yield Job(
            "forest: save, load", lambda X: _save_and_load(forest(X), path), (lambda _: _pickle(peer, path),)
        )


def boosting_jobs(y, rounds, is_narrow=True) -> Iterator[Job]:
    shared = {"n_estimators": rounds, "max_depth": 6, "learning_rate": 0.1, "n_jobs": CORES}
    ours = one_for_each_form(hb.GradientBoostingClassifier(**shared, random_state=0))
    light = lightgbm.LGBMClassifier(**shared, num_leaves=64, verbose=-1)
    extreme = xgboost.XGBClassifier(**shared)
    yield fitting("boosting", y, ours, light, extreme)
    yield Job("boosting: predict", lambda X: ours(X).predict_proba(X), (extreme.predict_proba,), True)
    some, booster = slice(EXPLAINED_ROWS), extreme.get_booster()
    yield Job(
        "SHAP values",
        lambda X: ours(X).shap_values(X[some]),
        (
            lambda X: booster.predict(xgboost.DMatrix(X[some]), pred_contribs=True),
            lambda X: light.predict(X[some], pred_contrib=True),
        ),
    )
    few = slice(INTERACTING_ROWS)
    if is_narrow:
        yield Job(
            "SHAP interactions",
            lambda X: ours(X).shap_interaction_values(X[few]),
            (lambda X: booster.predict(xgboost.DMatrix(X[few]), pred_interactions=True),),
        )
    yield Job("one row", lambda X: ours(X).predict_proba(X[:1]), (lambda X: booster.inplace_predict(X[:1]),))
    yield Job("reasons", lambda X: ours(X).reasons(X[some]))
    yield Job("shift", lambda X: ours(X).shift(X))
    with tempfile.TemporaryDirectory() as folder:
        yield Job("to_onnx", lambda X: ours(X).to_onnx(Path(folder) / "model.onnx"))
    yield Job(
        "partial dependence",
        lambda X: ours(X).partial_dependence(X[some], 0),
        (lambda X: sklearn.inspection.partial_dependence(extreme, X[some], [0], grid_resolution=20),),
    )
    yield Job(
        "to_json",
        lambda X: ours(X).to_json(),
        (lambda _: booster.get_dump(with_stats=True, dump_format="json"),),
    )
    yield Job("to_sql", lambda X: ours(X).to_sql("rows"))
    yield Job("evaluate", lambda X: hb.evaluate(ours(X), X, y), (partial(_evaluate, extreme, y),), True)


def _save_and_load(model, path):
    model.save(path)
    hb.load(path)


def _pickle(model, path):
    path.write_bytes(pickle.dumps(model))
    pickle.loads(path.read_bytes())


def _evaluate(model, y, X):
    shares = model.predict_proba(X)
    sklearn.metrics.confusion_matrix(y, shares.argmax(axis=1))
    sklearn.metrics.log_loss(y, shares)
    sklearn.metrics.roc_auc_score(y, shares if shares.shape[1] > 2 else shares[:, 1], multi_class="ovr")
    some = X[:2000].copy()
    for column in some.T[:30]:  # as many rows and columns as Hornbeam shuffles
        column[:] = column[::-1]
        model.predict_proba(some)


def fairness_jobs(y) -> Iterator[Job]:
    decided, group = np.roll(y, 1), np.arange(len(y)) % 5
    rates = {rate.__name__: rate for rate in (metrics.false_positive_rate, metrics.false_negative_rate)}
    yield Job(
        "audit",
        lambda _: hb.audit(y, decided, sensitive_features=group),
        (lambda _: metrics.MetricFrame(metrics=rates, y_true=y, y_pred=decided, sensitive_features=group),),
    )
    settings = {"n_estimators": 10, "max_depth": 6, "learning_rate": 0.3}
    ours = one_for_each_form(hb.GroupThresholdClassifier(hb.GradientBoostingClassifier(**settings)))
    peer = postprocessing.ThresholdOptimizer(
        estimator=xgboost.XGBClassifier(**settings), constraints="equalized_odds"
    )
    yield fitting("thresholds", y, ours, peer, sensitive_features=group)


def self_tuning_jobs(y) -> Iterator[Job]:
    """No peer does the same work. They read the inputs as the fits above do, so one form is enough."""
    for name, family in (
        ("tree", "DecisionTree"),
        ("forest", "RandomForest"),
        ("boosting", "GradientBoosting"),
    ):
        yield fitting(
            f"default {name}", y, one_for_each_form(getattr(hb, f"{family}Classifier")(random_state=0))
        )
    yield fitting("additive", y, additive := one_for_each_form(hb.AdditiveClassifier(random_state=0)))
    yield Job("additive: predict", lambda X: additive(X).predict_proba(X))
    if y.max() == 1:
        yield Job("scorecard", lambda X: additive(X).scorecard())


def table_jobs(y) -> Iterator[Job]:
    def labelled(X):
        return X.with_columns(y=y) if hasattr(X, "with_columns") else X.assign(y=y)

    for function in (hb.check_columns, hb.find_rules, hb.compare):
        yield Job(function.__name__, lambda X, job=function: job(labelled(X), "y", task="classification"))
