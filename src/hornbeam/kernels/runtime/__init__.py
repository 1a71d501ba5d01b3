"""Compiling and caching kernels, and the machine operations that they are written in."""
