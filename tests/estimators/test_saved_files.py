"""Files of every released format version keep opening, and keep their predictions.

The files in `saved` are never rewritten. A new format version adds its own.
"""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import hornbeam as hb

SAVED = Path(__file__).parent / "saved"
EXPECTED = json.loads((SAVED / "predictions.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_saved_file_predicts_as_it_did(name):
    model, rows = hb.load(SAVED / name), pl.read_parquet(SAVED / "rows.parquet")
    if isinstance(model, hb.Forecaster):
        found = model.predict(4).select("value", "lower", "upper").to_numpy()
    elif isinstance(model, hb.GroupThresholdClassifier):
        found = model.predict(rows)
        assert model.tolerance == 0.1
    elif "rules" in name:
        found = model.predict(rows)["segment"].fill_null(0)
    else:
        found = getattr(model, "predict_proba", model.predict)(rows)
    np.testing.assert_allclose(found, EXPECTED[name], rtol=1e-9)
