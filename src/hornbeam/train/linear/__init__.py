"""Linear leaves: a trend, and slopes in the leaves that correct it."""
