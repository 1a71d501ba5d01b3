"""Fitting trees, forests and boosted models to a coded table."""
