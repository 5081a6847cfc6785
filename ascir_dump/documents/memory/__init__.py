"""The `memory` document, and what fills it in."""
