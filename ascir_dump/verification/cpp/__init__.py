"""The `kernel` level: each candidate of the generated C++ is run, and compared with the first graph."""
