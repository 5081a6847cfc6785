"""The sizes and values that a graph is run on: the user's, or seeded ones."""
