"""What `shap.Explanation` is given. A stand-in takes its place, since shap is a peer that tests do not need."""

import sys
from dataclasses import replace
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import numpy as np
import pytest
from every_feature import fitted, new_rows
from samples import error_of


@pytest.fixture
def stand_in(monkeypatch):
    def explanation(values, **fields):
        return SimpleNamespace(values=values, **fields)

    shap = SimpleNamespace(__spec__=ModuleSpec("shap", None), Explanation=explanation)
    monkeypatch.setitem(sys.modules, "shap", shap)


@pytest.mark.parametrize("family", ["DecisionTree", "GradientBoosting"])
@pytest.mark.parametrize("positive", [0, 1])
def test_two_classes_explain_the_positive_one(stand_in, monkeypatch, family, positive):
    model, X = fitted(f"{family} 2"), new_rows()[:30]
    target = replace(model.model_.target, positive=positive)
    monkeypatch.setattr(model, "model_", replace(model.model_, target=target))
    found, share = model.shap_explanation(X), model.predict_proba(X)[:, positive]
    expected = share if family == "DecisionTree" else np.log(share / (1 - share))
    np.testing.assert_allclose(found.base_values + found.values.sum(axis=1), expected, atol=1e-9)
    assert found.feature_names == X.columns
    assert found.display_data[20:, 2].tolist() == X["level"][20:].fill_null("(missing)").to_list()


def test_many_classes_have_a_last_axis(stand_in):
    model, X = fitted("DecisionTree 9"), new_rows()[:30]
    found = model.shap_explanation(X)
    np.testing.assert_allclose(
        found.base_values + found.values.sum(axis=1), model.predict_proba(X), atol=1e-9
    )
    assert found.output_names == model.classes_.tolist()


@pytest.mark.parametrize("kind", ["GradientBoosting 0", "DecisionTree 2"])
def test_interactions_add_up_to_the_values(kind):
    model, X = fitted(kind), new_rows()[:10]
    np.testing.assert_allclose(model.shap_interaction_values(X).sum(axis=2), model.shap_values(X), atol=1e-9)


def test_without_shap(monkeypatch):
    monkeypatch.setitem(sys.modules, "shap", None)
    assert "pip install shap" in error_of(lambda: fitted("DecisionTree 0").shap_explanation(new_rows()))
