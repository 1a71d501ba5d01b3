"""Gradient boosting over shards of rows."""
