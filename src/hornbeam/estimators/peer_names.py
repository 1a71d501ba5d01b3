"""The names that other libraries give their parameters, and what to write here."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterable
from typing import Any

from ..support.errors import suggest

_ADVICE: dict[str, tuple[str | None, str]] = {
    # The peers' names: the parameter that stands for them, if one does, and how.
    "num_boost_round num_iterations num_round num_trees iterations max_iter": ("n_estimators", ""),
    "eta shrinkage_rate": ("learning_rate", ""),
    "depth": ("max_depth", ""),
    "num_leaves max_leaves max_leaf_nodes": ("max_depth", ": a depth of d allows 2**d leaves"),
    "min_child_samples min_data_in_leaf min_data min_samples_split": ("min_samples_leaf", ""),
    "min_child_weight min_sum_hessian_in_leaf min_weight_fraction_leaf": ("min_samples_leaf", ", in rows"),
    "reg_lambda lambda lambda_l2 l2_leaf_reg": ("l2_regularization", ""),
    "reg_alpha lambda_l1": ("l2_regularization", "; there is no L1 penalty"),
    "gamma min_split_loss min_gain_to_split min_impurity_decrease": ("min_split_gain", ""),
    "bagging_fraction": ("subsample", ""),
    "subsample_freq bagging_freq": ("subsample", " alone: it draws in every round"),
    "colsample_bytree colsample_bylevel colsample_bynode feature_fraction rsm": (
        "max_features",
        ", which draws at each node",
    ),
    "max_bin border_count": ("max_bins", ""),
    "objective loss_function": ("loss", ""),
    "tweedie_variance_power power": ("tweedie_power", ""),
    "quantile_alpha": ("quantile", ""),
    "linear_tree": ("leaves", '="linear"'),
    "early_stopping_rounds early_stopping_round od_wait": ("n_iter_no_change", ""),
    "eval_metric metric": ("scoring", ""),
    "monotone_constraints": ("monotonic_cst", ""),
    "interaction_constraints": ("interaction_cst", ""),
    "cat_features categorical_feature enable_categorical": (
        "categorical_features",
        " for number codes; text and categoricals need nothing",
    ),
    "scale_pos_weight is_unbalance class_weights auto_class_weights": ("class_weight", ""),
    "seed random_seed": ("random_state", ""),
    "nthread num_threads thread_count": ("n_jobs", ""),
    "init_model xgb_model": ("warm_start", "=True, with a larger n_estimators"),
    "eval_set evals valid_sets": ("X_val", " and y_val"),
    "eval_sample_weight sample_weight_eval_set": ("sample_weight_val", ""),
    "init_score base_margin baseline offset": ("exposure", ", which is exp(offset) under a log link"),
    "weight": ("sample_weight", ""),
    "callbacks": ("n_iter_no_change", " to stop early"),
    "verbose verbosity silent logging_level": (None, 'Leave it out: notices go to the logger "hornbeam".'),
    "tree_method boosting_type booster grow_policy device task_type": (
        None,
        "Leave it out: there is one way to grow the trees, on the CPU.",
    ),
}
ADVICE = {name: advice for names, advice in _ADVICE.items() for name in names.split()}


def _parameters(function: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(function).parameters)[1:]


def complaint(kind: Any, given: Iterable[str], known: Collection[str]) -> str | None:
    """About the first name that is not `known`, if there is one."""
    name = next((name for name in given if name not in known), None)
    if name is None:
        return None
    ours, how = ADVICE.get(name, (name, ""))
    if ours is None:
        advice = how
    elif ours in _parameters(kind.__init__):
        advice = f"Pass {ours}{how}." if ours in known else f"Pass the constructor {ours}{how}."
    elif ours in _parameters(kind.fit):
        advice = f"Pass {ours}{how}." if ours in known else f"Pass fit {ours}{how}."
    elif ours != name:
        advice = f"Hornbeam calls it {ours}, which this estimator does not take."
    else:
        advice = suggest(name, known)
    return f"{kind.__name__} got an unexpected keyword argument {name!r}. {advice}"


def naming_ours(method: Callable[..., Any]) -> Callable[..., Any]:
    """The method, with a TypeError that says what to pass in place of an unknown keyword."""
    if inspect.getfullargspec(method).varkw:
        return method
    known = _parameters(method)

    @functools.wraps(method)
    def checked(self: Any, *arguments: Any, **keywords: Any) -> Any:
        if message := complaint(type(self), keywords, known):
            raise TypeError(message)
        return method(self, *arguments, **keywords)

    return checked
