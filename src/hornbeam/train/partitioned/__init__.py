"""Fitting to a table that comes in parts, and is only ever held as codes."""
