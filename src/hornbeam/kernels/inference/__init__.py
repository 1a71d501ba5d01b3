"""Using finished trees: walks, sweeps and SHAP values."""
