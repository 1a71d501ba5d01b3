"""Forecasting one series or thousands, with trees that predict changes and not levels."""
