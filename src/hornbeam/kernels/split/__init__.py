"""Scoring cuts and moving rows: what both growers share."""
