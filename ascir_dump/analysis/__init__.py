"""Facts about one graph: its shapes, loops and memory. Nothing here opens a file."""
