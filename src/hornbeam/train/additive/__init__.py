"""Additive models: one curve for each column, a few pairs, and the scorecards drawn from them."""
