"""The `explain` document, and what fills it in."""
