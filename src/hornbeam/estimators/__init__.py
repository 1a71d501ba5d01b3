"""Thin scikit-learn adapters. The only package that imports scikit-learn."""
