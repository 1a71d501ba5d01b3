"""Threads, forks, interrupts and the kernel cache."""

import multiprocessing
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from samples import mixed, numeric
from threadpoolctl import threadpool_limits

import hornbeam as hb
from hornbeam.support.algebra import serial_algebra

TABLE = mixed()[0].to_pandas(), mixed()[1]


def fit_and_predict(_=None):
    return hb.RandomForestRegressor(10, random_state=0).fit(*TABLE).predict(TABLE[0]).tobytes()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_fits_survive_threads_forks_and_joblib():
    expected = fit_and_predict()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(fit_and_predict, range(8))) == {expected}
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert set(pool.map_async(fit_and_predict, range(2)).get(60)) == {expected}
    fitted = joblib.Parallel(2)(
        joblib.delayed(hb.RandomForestRegressor(10, random_state=0).fit)(*TABLE) for _ in range(2)
    )
    assert {model.predict(TABLE[0]).tobytes() for model in fitted} == {expected}


def test_ctrl_c_stops_a_kernel_in_the_middle_of_a_tree():
    hb.DecisionTreeClassifier().fit(*numeric(classes=2))
    # Peeling off one row at a time makes this one call of several minutes.
    script = """
import numpy as np, hornbeam as hb
from hornbeam.train.trees.grower import Grower
grow = Grower.grow
Grower.grow = lambda *arguments: (print(flush=True), grow(*arguments))
hb.DecisionTreeClassifier(min_samples_leaf=1).fit(np.arange(60000.0)[:, None] * np.ones(30), np.arange(60000) % 2)
"""
    with subprocess.Popen(
        [sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        try:
            process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=40)[1]
        finally:
            process.kill()


def run_small_kernel(cache):
    script = """
import logging, numpy as np
from hornbeam.kernels.ranks import keep_distinct
logging.basicConfig(level="INFO")
assert keep_distinct(np.array([1.0, 1.0, 2.0]), np.empty(4), np.empty(4, np.int32)) == (2, 3)
"""
    return subprocess.Popen(
        [sys.executable, "-c", script],
        env=os.environ | {"HORNBEAM_CACHE_DIR": str(cache)},
        stderr=subprocess.PIPE,
        text=True,
    )


def compiled(process):
    error = process.communicate()[1]
    assert process.returncode == 0, error
    return "Compiling" in error


def test_the_cache_is_shared_mended_and_optional(tmp_path):
    assert any([compiled(process) for process in [run_small_kernel(tmp_path), run_small_kernel(tmp_path)]])  # noqa: C419
    assert not compiled(run_small_kernel(tmp_path))
    (file,) = tmp_path.glob("*/*")
    file.write_bytes(file.read_bytes()[:500])
    assert compiled(run_small_kernel(tmp_path))
    assert compiled(run_small_kernel(file / "not a folder"))


def test_the_command_line_does_not_import_scikit_learn(churn, tmp_path):
    script = (
        f"import sys; from hornbeam.cli import run; assert not run(['fit', '{churn}', '--target', "
        f"'churn', '-o', '{tmp_path}/m']); assert 'sklearn' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def test_linear_algebra_is_serial_within_a_fit_and_restored_after(monkeypatch):
    def blas_threads():
        return max(each["num_threads"] for each in serial_algebra.libraries.info())

    seen, invert = [], np.linalg.inv
    monkeypatch.setattr(np.linalg, "inv", lambda matrix: seen.append(blas_threads()) or invert(matrix))
    X = np.random.default_rng(0).normal(size=(300, 4))
    with threadpool_limits(2):
        hb.GradientBoostingRegressor(n_jobs=1).fit(X, X.sum(axis=1))
        assert set(seen) == {1} and blas_threads() == 2
