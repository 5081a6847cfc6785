"""Read, print and check ASCIR graphs. `docs/library.md` describes the public names."""

__version__ = "0.1.0"
