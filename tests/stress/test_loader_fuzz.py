"""Well-formed archives with wrong contents. Each is refused on loading, or is safe to use in every way."""

import contextlib
import io
import json
import random
import zipfile
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from samples import error_of

import hornbeam as hb
from hornbeam.export.as_json import to_json
from hornbeam.export.as_sql import to_sql
from hornbeam.export.as_text import to_dot, to_text
from hornbeam.jobs.predict import Wanted, explain_row, predict_table
from hornbeam.model.storage import load_model
from hornbeam.tables.reading.options import ReadOptions

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

SAVED = Path(__file__).parents[1] / "estimators" / "saved"
ROWS = pl.read_parquet(SAVED / "rows.parquet").head(12)
MODELS = ["boosting-classes", "boosting-quantiles", "forest", "thresholds", "tree-linear"]
MODELS += ["v2-forest", "v2-additive", "v2-scorecard", "v2-exposure", "v2-blend"]
ABSENT = object()
ODD_VALUES = [ABSENT, None, True, -1, 0, 1.0, 10**30, 1e308, np.nan, np.inf, "x", [], [[1]], {"a": 1}]
ARRAYS = {
    **dict.fromkeys(["child_step", "rows", "entries"], "<i4"),
    **dict.fromkeys(["feature", "outputs"], "<i2"),
    **dict.fromkeys(["is_set", "missing_right"], "i1"),
    **dict.fromkeys(["cut", "weight", "values", "level_scores_3", "lookup_5", "spread_values"], "<f8"),
    **dict.fromkeys(["sets", "lookup_11_keys"], "<i8"),
    "impurity": "<f4",
}


def parts_of(name):
    with zipfile.ZipFile(SAVED / f"{'' if name.startswith('v2') else 'v1-'}{name}.hb") as archive:
        return {member: archive.read(member) for member in archive.namelist()}


def with_field(parts, keys, value):
    header = json.loads(parts["model.json"])
    owner = reduce(getitem, keys[:-1], header)
    if value is ABSENT:
        del owner[keys[-1]]
    else:
        owner[keys[-1]] = value
    return parts | {"model.json": json.dumps(header)}


def with_elements(parts, name, places, value):
    size = np.dtype(ARRAYS[name]).itemsize
    planes = np.stack([np.frombuffer(parts[f"{name}.{k}"], np.uint8) for k in range(size)], axis=1)
    planes.view(ARRAYS[name])[places] = value
    return parts | {f"{name}.{k}": planes[:, k].tobytes() for k in range(size)}


def fields(value, keys=()):
    """The keys that lead to each field of a header, and to the first item of each list."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 1)):
            yield (*keys, key)
            yield from fields(value[key], (*keys, key))


@pytest.fixture
def pack(tmp_path):
    def write(parts):
        with zipfile.ZipFile(tmp_path / "model.hb", "w") as archive:
            for name, content in parts.items():
                archive.writestr(name, content)
        return tmp_path / "model.hb"

    return write


def faults_of(path):
    """Every error other than Hornbeam's own that comes of loading a file and using it."""
    try:
        loaded = hb.load(path)
    except hb.HornbeamError:
        return []
    if isinstance(loaded, hb.Forecaster):
        uses = [lambda: (str(forecast := loaded.forecast(3)), forecast.to_dict())]
    else:
        model = load_model(path)
        uses = [
            lambda: (loaded.predict(ROWS), loaded.predict_one(ROWS.row(0, named=True))),
            lambda: list(
                predict_table(model, ROWS, ReadOptions(), Wanted(interval=0.9 if model.calibration else None))
            ),
            lambda: (str(told := explain_row(model, ROWS, ReadOptions(), 1)), told.to_dict()),
            lambda: (to_json(model), to_sql(model, "data", "sqlite"), to_text(model), to_dot(model)),
        ]
    faults = []
    for use in uses:
        try:
            with contextlib.suppress(hb.HornbeamError):
                use()
        except Exception as error:
            faults.append(repr(error))
    return faults


@pytest.mark.parametrize("name", [*MODELS, "forecaster"])
def test_an_untouched_file_loads_and_has_no_faults(pack, name):
    assert hb.load(path := pack(parts_of(name))) is not None
    assert faults_of(path) == []


@pytest.mark.parametrize("name", [*MODELS, "forecaster"])
def test_a_header_with_an_odd_field_is_refused_or_safe_to_use(pack, name):
    parts, faults = parts_of(name), {}
    every = [keys for keys in fields(json.loads(parts["model.json"])) if keys[0] != "parameters"]
    cases = [(keys, value) for keys in every for value in ODD_VALUES]
    for keys, value in random.Random(name).sample(cases, 30):
        if found := faults_of(pack(with_field(parts, keys, value))):
            faults[f"{keys} = {value}"] = found
    assert not faults


@pytest.mark.parametrize("name", MODELS)
def test_an_array_with_odd_elements_is_refused_or_safe_to_use(pack, name):
    parts, chance, faults = parts_of(name), random.Random(name), {}
    for array in [array for array in ARRAYS if parts.get(f"{array}.0")] * 2:
        odd = [np.nan, np.inf, -np.inf, -1, 0, 1e38] if "f" in ARRAYS[array] else [-1, 0, 1, 2, 127]
        places, value = chance.choice([0, -1, slice(None)]), chance.choice(odd)
        if found := faults_of(pack(with_elements(parts, array, places, value))):
            faults[f"{array}[{places}] = {value}"] = found
    assert not faults


def test_a_missing_or_short_member_is_refused(pack):
    parts = parts_of("forest")
    for name in [name for name in parts if name.endswith((".0", ".json"))]:
        assert error_of(lambda name=name: hb.load(pack({key: parts[key] for key in parts if key != name})))
        assert "damaged" in error_of(lambda name=name: hb.load(pack(parts | {name: parts[name][:-1]})))


@pytest.mark.parametrize(
    ("name", "keys", "value"),
    [
        ("forest", ("averaged",), [0.5, 0.5]),
        ("forest", ("target", "name"), 0),
        ("forest", ("target", "quantiles"), "x"),
        ("forest", ("link",), "softmax"),
        ("forest", ("residuals", "floor"), np.nan),
        ("forest", ("reading",), {"decimal": "x"}),
        ("forest", ("schema", "columns", 0, "origin"), 10**400),
        ("boosting-classes", ("link",), "identity"),
        ("boosting-quantiles", ("target", "quantiles", 0), None),
        ("tree-linear", ("slope_columns", 0), 1.0),
        ("tree-linear", ("centres", 0), np.nan),
        ("tree-linear", ("target", "classes"), ["x"]),
        ("thresholds", ("target", "positive"), True),
        ("thresholds", ("thresholds", "thresholds", 0), np.nan),
        ("thresholds", ("thresholds", "keys", 0), [-1]),
        ("forecaster", ("chosen", "y"), "x"),
        ("forecaster", ("trust",), np.nan),
        ("forecaster", ("backtest", "horizon"), 1e308),
        ("forecaster", ("backtest", "origins"), {}),
        ("forecaster", ("backtest", "growth"), "x"),
        ("forecaster", ("backtest", "evidence"), np.nan),
        ("forecaster", ("backtest", "sizes"), []),
        ("forecaster", ("backtest", "scores", 0, "smape"), []),
    ],
    ids=lambda part: ".".join(map(str, part)) if isinstance(part, tuple) else str(part)[:20],
)
def test_a_field_that_no_fit_could_write_is_refused(pack, name, keys, value):
    assert "damaged" in error_of(lambda: hb.load(pack(with_field(parts_of(name), keys, value))))


@pytest.mark.parametrize(("array", "value"), [("weight", np.inf), ("weight", -1), ("child_step", 1)])
def test_an_array_that_no_fit_could_write_is_refused(pack, array, value):
    parts = with_elements(parts_of("forest"), array, slice(None), value)
    assert "damaged" in error_of(lambda: hb.load(pack(parts)))


def test_a_forecaster_with_another_models_trees_is_refused(pack):
    trees = (SAVED / "v1-boosting-classes.hb").read_bytes()
    assert "damaged" in error_of(lambda: hb.load(pack(parts_of("forecaster") | {"trees": trees})))


@pytest.mark.parametrize(
    "change",
    [
        lambda history: history.clear(),
        lambda history: history.head(1),
        lambda history: history.drop("y"),
        lambda history: pl.concat([history, history]),
        lambda history: history.with_columns(y=None),
        lambda history: history.with_columns(y=np.inf),
        lambda history: history.with_columns(y=pl.lit("a")),
        lambda history: history.with_columns(t=pl.col("t") * 10**15),
        lambda history: history.with_columns(t=np.nan),
    ],
)
def test_a_forecaster_with_an_odd_history_is_refused_or_safe_to_use(pack, change):
    parts, history = parts_of("forecaster"), io.BytesIO()
    change(pl.read_parquet(parts["history.parquet"])).write_parquet(history)
    assert faults_of(pack(parts | {"history.parquet": history.getvalue()})) == []
