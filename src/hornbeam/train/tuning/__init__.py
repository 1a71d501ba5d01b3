"""Letting held-out rows choose what was left to "auto"."""
