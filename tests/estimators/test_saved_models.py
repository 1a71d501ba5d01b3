import json
import pickle
import zipfile

import numpy as np
import pytest
from samples import error_of, mixed, outcome

import hornbeam as hb
from hornbeam.support.files import replacing

NAMES = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "RandomForestClassifier",
    "ExtraTreesRegressor",
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
]


@pytest.fixture
def saved(tmp_path):
    hb.RandomForestClassifier(3, min_samples_leaf=8, random_state=0).fit(*mixed(200, 3)).save(
        tmp_path / "model"
    )
    return tmp_path / "model"


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite(path, parts):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


@pytest.mark.parametrize("name", NAMES)
def test_a_saved_model_comes_back_whole(name, tmp_path):
    X, y = mixed(classes=2 * ("Classifier" in name))
    model = getattr(hb, name)(max_depth=5, monotonic_cst={"count": 1}, random_state=0).fit(X, y)
    model.save(tmp_path / "model")
    loaded = hb.load(tmp_path / "model")
    assert type(loaded) is type(model) and loaded.get_params() == model.get_params()
    assert (outcome(loaded, X) == outcome(model, X)).all() and (loaded.predict(X) == model.predict(X)).all()
    assert (
        loaded.to_json() == model.to_json()
        and (loaded.feature_importances_ == model.feature_importances_).all()
    )


def test_a_truncated_foreign_or_newer_file_gets_a_clear_error(saved):
    whole, parts = saved.read_bytes(), parts_of(saved)
    for content, cause in (
        (whole[: len(whole) // 2], "cut short"),
        (b"", "not a Hornbeam model"),
        (pickle.dumps([1]), "not a Hornbeam model"),
    ):
        saved.write_bytes(content)
        assert cause in error_of(lambda: hb.load(saved))
    rewrite(saved, {"other.txt": b""})
    assert "not a Hornbeam model" in error_of(lambda: hb.load(saved))
    rewrite(saved, parts | {"model.json": json.dumps(json.loads(parts["model.json"]) | {"version": 99})})
    assert "Upgrade" in error_of(lambda: hb.load(saved))


def test_a_tampered_file_is_refused_or_safe_to_use(saved):
    parts, random, X, refused = parts_of(saved), np.random.default_rng(0), mixed(50)[0], 0
    for _ in range(400):
        name = random.choice(list(parts))
        content = bytearray(parts[name])
        if content:
            content[random.integers(len(content))] = random.integers(256)
        rewrite(saved, parts | {name: bytes(content)})
        try:
            assert hb.load(saved).predict_proba(X).shape == (50, 3)
        except hb.HornbeamError:
            refused += 1
    assert refused > 60


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_a_failed_write_leaves_the_old_file_and_no_litter(saved, failure):
    before = saved.read_bytes()
    with pytest.raises(failure), replacing(saved) as file:
        file.write(b"half")
        raise failure
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def test_numpy_parameters_and_huge_levels_are_saved(tmp_path):
    forecaster = hb.Forecaster(np.int64(2), np.float32(0.5), horizon=np.int64(2)).fit(
        {"y": np.arange(30.0)}, target="y"
    )
    forecaster.save(tmp_path / "forecaster")
    assert hb.load(tmp_path / "forecaster").predict(2).equals(forecaster.predict(2))
    hb.DecisionTreeRegressor(categorical_features=[0]).fit([[1e20], [0]], [1, 2]).save(tmp_path / "tree")
    assert hb.load(tmp_path / "tree").predict([[1e20]]) == [1]
