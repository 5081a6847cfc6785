"""The `run` document, and what fills it in."""
