"""Sparse matrices give the trees that their dense copies give."""

import numpy as np
import pytest
from scipy import sparse

import hornbeam as hb
from hornbeam.train.binning.sparse import SparseFrame

pytestmark = pytest.mark.filterwarnings("ignore::hornbeam.ExtrapolationWarning")


@pytest.fixture
def kept_sparse(monkeypatch):
    """As a large matrix is."""
    monkeypatch.setattr(SparseFrame, "is_worth_keeping_sparse", True)


def matrix(rows=5000, values=(-2, -1, 1, 3, np.nan), seed=0):
    """With a column that has no zero, and one that has nothing else."""
    random = np.random.default_rng(seed)
    X = random.choice(values, (rows, 30)) * np.where(random.random((rows, 30)) < 0.1, 1, 0)
    X[:, 1], X[:, 2] = random.choice([1, 2, 5], rows), 0
    X[:, 3:] = np.nan_to_num(X[:, 3:])
    return X, np.nan_to_num(X[:, :8], nan=4) @ random.normal(size=8) + random.normal(size=rows) / 2


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("settings", [{}, {"subsample": 0.7, "max_features": 0.5, "max_depth": 9}])
def test_stored_cells_give_the_dense_model(kept_sparse, threads, settings):
    X, y = matrix()
    weights = np.arange(len(y)) % 3
    for model, target in (
        (hb.GradientBoostingRegressor(15, monotonic_cst=np.arange(30) == 4, **settings), y),
        (hb.GradientBoostingClassifier(5, **settings), np.digitize(y, np.quantile(y, [0.3, 0.6]))),
    ):
        model.set_params(random_state=0, n_jobs=threads)
        dense = model.fit(X, target, weights).to_json()
        assert model.fit(sparse.csr_array(X), target, weights).to_json() == dense


def test_a_tuned_fit_to_stored_cells_learns_and_is_saved(kept_sparse, tmp_path):
    X, y = matrix(values=np.random.default_rng(0).normal(size=500))
    ours = hb.GradientBoostingRegressor(random_state=0).fit(sparse.coo_matrix(X[:4000]), y[:4000])
    dense = hb.GradientBoostingRegressor(subsample=0.8, random_state=0).fit(X[:4000], y[:4000])
    ours.save(tmp_path / "m")
    loaded = hb.load(tmp_path / "m")
    assert loaded.score(sparse.csr_array(X[4000:]), y[4000:]) > dense.score(X[4000:], y[4000:]) - 0.03
    low, high = loaded.predict_interval(X[4000:]).T
    assert 0.86 < np.mean((low <= y[4000:]) & (y[4000:] <= high)) < 0.95


def test_sparse_validation_rows_and_a_warm_start(kept_sparse):
    X, y = matrix()
    model = hb.GradientBoostingRegressor(10, learning_rate=0.3, max_depth=3, warm_start=True)
    model.fit(sparse.csr_array(X[:4000]), y[:4000]).set_params(n_estimators=25)
    model.fit(sparse.csr_array(X[:4000]), y[:4000], X_val=sparse.csr_array(X[4000:]), y_val=y[4000:])
    assert model.validation_loss_.min() == pytest.approx(np.mean((model.predict(X[4000:]) - y[4000:]) ** 2))


@pytest.mark.parametrize("kind", [hb.DecisionTreeRegressor, hb.RandomForestRegressor])
def test_other_models_read_a_column_at_a_time_and_leave_the_matrix_alone(kind):
    X, y = matrix(rows=400, values=(1, 2, 4))
    whole = sparse.csc_array(X)
    halves = sparse.csc_array((np.repeat(whole.data / 2, 2), np.repeat(whole.indices, 2), whole.indptr * 2))
    model = kind(random_state=0)
    assert model.fit(halves, y).to_json() == model.fit(X, y).to_json() and halves.nnz == 2 * whole.nnz
