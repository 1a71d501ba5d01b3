"""Compiled loops: arrays and scalars in, arrays out. The only package that imports Numba."""
