"""Using a fitted model: predictions, explanations and metrics."""
