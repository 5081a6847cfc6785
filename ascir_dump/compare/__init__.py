"""Two graphs: which node is which, and what differs."""
