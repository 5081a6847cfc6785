"""Runs a graph on numbers. This is the only package that uses NumPy, and only `run` and `verify` import it."""
