"""Fitting a model to a table, and using a saved model on another."""
