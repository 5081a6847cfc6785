"""The `verify` document, and what fills it in."""
