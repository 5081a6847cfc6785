"""The `tiling` document, and what fills it in."""
