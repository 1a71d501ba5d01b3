"""Calibrating prediction intervals on rows that the model did not learn from."""
