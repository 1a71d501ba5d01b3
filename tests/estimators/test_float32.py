"""A float32 of 0.3 means 0.3, through every door."""

import numpy as np
import polars as pl
import pytest

import hornbeam as hb
from hornbeam.tables.singles import as_decimals


def test_short_decimals_come_back_and_other_numbers_stay():
    random = np.random.default_rng(0)
    decimals = random.integers(-(10**6), 10**6, 5000) / 10.0 ** random.integers(7, size=5000)
    np.testing.assert_array_equal(as_decimals(decimals.astype(np.float32)), decimals)
    others = np.array([*random.normal(size=99), 0.3, np.nan, np.inf, 1e300, 2.0**24 + 1, np.float32(1e-9)])
    np.testing.assert_array_equal(as_decimals(others), others)


@pytest.mark.parametrize("library", ["polars", "pandas"])
def test_an_estimator_and_the_command_agree(cli, tmp_path, library):
    tenths = np.arange(400) % 10 / 10
    table = pl.DataFrame({"x": tenths.astype(np.float32), "y": (tenths > 0.3) * 5.5 + (tenths > 0.6)})
    X = table.drop("y") if library == "polars" else table.drop("y").to_pandas()
    model = hb.DecisionTreeRegressor(min_samples_leaf=1).fit(X, table["y"])
    data, saved, scored = (tmp_path / name for name in ("data.parquet", "model.hb", "scored.parquet"))
    table.write_parquet(data)
    assert (
        model.to_text()
        == hb.DecisionTreeRegressor(min_samples_leaf=1).fit(pl.DataFrame({"x": tenths}), table["y"]).to_text()
    )
    for save in (
        model.save,
        lambda path: cli("fit", data, "--target", "y", "--model", "tree", "--keep", "x", "-o", path),
    ):
        save(saved)
        cli("predict", saved, data, "-o", scored)
        expected, loaded = pl.read_parquet(scored)["prediction"].to_list(), hb.load(saved)
        assert expected == pytest.approx(table["y"].to_list(), abs=0.1)
        for rows in (X, X.to_numpy(), table.cast(pl.Float64), table.to_dicts(), tenths[:, None]):
            assert loaded.predict(rows).tolist() == expected
