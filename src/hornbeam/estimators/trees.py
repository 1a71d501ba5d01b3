"""Single decision trees."""

import os
from typing import Any

import numpy as np

from ..support.results import report, write_page
from ..train.options import TreeOptions
from .base import Classifier, Estimator, Regressor


class _Tree(Estimator):
    _kind_of_options = TreeOptions

    def _seed(self) -> int:
        # One readable tree should not change from run to run just because its folds did.
        return 0 if self.random_state is None and self.max_features is None else super()._seed()

    def apply(self, X: Any) -> np.ndarray:
        """(rows,): the number of the leaf that each row reaches."""
        return super().apply(X)[:, 0]

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The tree as one self-contained page, which is also written to `path` if that is given."""
        return write_page(self._model, path)

    def _repr_html_(self) -> str:
        return (
            report().notebook_view(self.model_, self.to_text)
            if hasattr(self, "model_")
            else super()._repr_html_()
        )

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def get_depth(self) -> int:
        return self._model.ensemble.tree(0).depth

    def get_n_leaves(self) -> int:
        return (len(self._model.ensemble.nodes) + 1) // 2


class DecisionTreeClassifier(_Tree, Classifier):
    """One tree with exact splits. By default, cross-validation chooses its leaf size and pruning."""

    def __init__(
        self,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float | str = "auto",
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        class_weight: Any = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())


class DecisionTreeRegressor(_Tree, Regressor):
    """One tree with exact splits. By default, cross-validation chooses its leaf size and pruning."""

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float | str = "auto",
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        leaves: str = "constant",
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep(locals())
