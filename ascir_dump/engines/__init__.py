"""Four ways to run a kernel on numbers, and what they share. Only `run` and `verify` import NumPy."""
