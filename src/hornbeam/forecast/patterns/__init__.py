"""Forecasts as a moving level times what the calendar and the inputs make of it."""
