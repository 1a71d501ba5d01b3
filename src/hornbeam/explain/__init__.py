"""Why a model predicts what it does: SHAP values, importances and dependence."""
